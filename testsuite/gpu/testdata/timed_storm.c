// usage: timed_storm COUNT [LIBCUPTI]
// Runs storm.c once to start the device, then again with the clock on, and prints the microseconds a launch.
// Given CUPTI, it does the least that a profiler can: turn kernel and copy records on, and drop them.
#include <dlfcn.h>
#include <time.h>

#define main storm
#include "../../workloads/storm.c"
#undef main

enum { BUFFER_SIZE = 256 << 10, COPY_RECORDS = 1, KERNEL_RECORDS = 10 };

static void request(void **buffer, size_t *size, size_t *max_records) {
  *buffer = calloc(1, *size = BUFFER_SIZE);
  *max_records = 0;
}

static void drop(void *context, unsigned stream, void *buffer, size_t size, size_t used) { free(buffer); }

static int start_cupti(const char *path) {
  void *cupti = dlopen(path, RTLD_LAZY);
  if (!cupti) return 1;
  int (*give_buffers)(void *, void *) = dlsym(cupti, "cuptiActivityRegisterCallbacks");
  int (*enable)(int) = dlsym(cupti, "cuptiActivityEnable");
  return give_buffers(request, drop) || enable(KERNEL_RECORDS) || enable(COPY_RECORDS);
}

int main(int argc, char **argv) {
  struct timespec start, end;
  if (argc < 2 || (argc > 2 && start_cupti(argv[2])) || storm(2, (char *[]){argv[0], "1000"})) return 1;
  clock_gettime(CLOCK_MONOTONIC, &start);
  if (storm(2, argv)) return 1;
  clock_gettime(CLOCK_MONOTONIC, &end);
  printf("%f\n", ((end.tv_sec - start.tv_sec) * 1e6 + (end.tv_nsec - start.tv_nsec) / 1e3) / atol(argv[1]));
  return 0;
}
