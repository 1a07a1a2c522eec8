# The emulated device has memory of its own, so the demo shows copies on a machine with no GPU.

build/demo/heat: examples/c/heat.c include/proflib.h
	@mkdir -p $(@D)
	$(CC) -O2 -g $(WARNINGS) -fopenacc -foffload=disable -Iinclude -o $@ $< -ldl

demo: build/bin/proflib build/lib/libproflib_record.so build/lib/libproflib_runtime.so build/demo/heat
	@rm -rf build/demo/profile
	build/bin/proflib run --device emulated -o build/demo/profile -- build/demo/heat
