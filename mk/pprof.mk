PRODUCTS += build/lib/libproflib_pprof.so
