// Linked into a program, prints its peak memory in kB at exit. getrusage would count its parent's too.
#include <stdio.h>

__attribute__((destructor)) static void print_peak(void) {
  FILE *status = fopen("/proc/self/status", "r");
  char line[256];
  for (long kilobytes; fgets(line, sizeof line, status);)
    if (sscanf(line, "VmHWM: %ld", &kilobytes) == 1) fprintf(stderr, "%ld\n", kilobytes);
}
