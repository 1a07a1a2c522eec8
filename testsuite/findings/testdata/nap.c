// usage: nap MILLISECONDS
// With MOVED the directive is further down.
#include <stdlib.h>
#include <unistd.h>

#pragma acc routine(usleep) seq

#ifdef MOVED
#line 50
#endif
int main(int argc, char **argv) {
  int microseconds = 1000 * atoi(argv[argc - 1]);
#pragma acc parallel
  usleep(microseconds);
}
