// Runs storm.c once to start the device, then again with the clock on. Prints microseconds a launch.
#include <time.h>

#define main storm
#include "../../workloads/storm.c"
#undef main

int main(int argc, char **argv) {
  struct timespec start, end;
  if (argc != 2 || storm(2, (char *[]){argv[0], "1000"})) return 1;
  clock_gettime(CLOCK_MONOTONIC, &start);
  if (storm(argc, argv)) return 1;
  clock_gettime(CLOCK_MONOTONIC, &end);
  printf("%f\n", ((end.tv_sec - start.tv_sec) * 1e6 + (end.tv_nsec - start.tv_nsec) / 1e3) / atol(argv[1]));
}
