PRODUCTS += build/lib/libproflib_record.so

# The two files left out serve Sinks only.
RECORDER_SOURCES := internal/recorder/recorder.c $(wildcard internal/warn/*.c) $(filter-out %/ring.c %/mapfile.c,$(wildcard internal/capture/*.c))

build/lib/libproflib_record.so: $(RECORDER_SOURCES) $(wildcard internal/capture/*.h internal/warn/*.h include/*.h)
	@mkdir -p $(@D)
	$(SHARED_C) -flto -Iinternal/capture -Iinternal/warn -o $@ $(RECORDER_SOURCES) -ldl
