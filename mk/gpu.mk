# A stand-in for NVIDIA's driver, for tests.
build/test/fakecuda/libcuda.so.1: $(wildcard internal/cuda/fake/*) internal/cuda/driver.h
	@mkdir -p $(@D)
	$(SHARED_C) -Wl,-Bsymbolic -o $@ $(filter %.c,$^)
