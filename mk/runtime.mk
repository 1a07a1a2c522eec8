# The runtime for programs built by GCC: a C front, and the Go library that it opens at first use.

FRONT_SOURCES := $(wildcard internal/front/*.c) internal/guest/passage.c internal/toolhost/host.c internal/toolhost/load.c internal/warn/warn.c
FRONT_HEADERS := internal/front/front.h internal/guest/guest.h internal/guest/passage.h internal/toolhost/host.h internal/warn/masks.h internal/warn/warn.h runtime/gomp/call.h $(wildcard include/*.h)

PRODUCTS += build/lib/libproflib_runtime.so

build/lib/libproflib_runtime.so: $(FRONT_SOURCES) $(FRONT_HEADERS) | build/lib/libproflib_gomp.so
	$(SHARED_C) -Iinternal/guest -Iinternal/toolhost -Iinternal/warn -Iruntime/gomp -ftls-model=initial-exec -Wl,-Bsymbolic-functions \
		-Wl,-soname,$(@F) -o $@ $(FRONT_SOURCES) -ldl
