// usage: faults abort|wild|queue|workers|stack|overrun
#include <string.h>
#include <sys/mman.h>

#include "check.h"

#pragma acc routine seq
__attribute__((noinline)) static int descend(int depth) {
  volatile int frame[64];
  for (int i = 0; i < 64; i++) frame[i] = depth;
  return depth ? descend(depth - 1) + frame[depth % 64] : 0;
}

static void stop(int really) {
#pragma acc parallel // abort
  if (really) abort();
}

static void store(int *address, int queue) {
#pragma acc parallel deviceptr(address) async(queue) // wild
  *address = 1;
}

static void innocent(int queue) {
#pragma acc parallel async(queue) // innocent
  ;
}

static void crowd(int workers) {
  int a[1024];
#pragma acc parallel loop gang worker vector num_workers(workers) copyout(a) // workers
  for (int i = 0; i < 1024; i++) a[i] = i;
}

static void recurse(int depth) {
  int sum = 0;
#pragma acc parallel num_gangs(1) copy(sum) // stack
  sum = descend(depth);
  CHECK(sum == depth * (depth + 1) / 2);
}

static void overrun(size_t bytes) {
  char *a = mmap(NULL, 2 * bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(a, bytes, PROT_READ);
#pragma acc enter data copyin(a[0:2 * bytes]) // overrun
}

int main(int argc, char **argv) {
  enum { SYNC = -2 };
  CHECK(argc == 2);
  innocent(SYNC);
  if (!strcmp(argv[1], "abort")) stop(argc);
  if (!strcmp(argv[1], "wild")) store((int *)8, SYNC);
  if (!strcmp(argv[1], "queue")) innocent(3), store((int *)8, 3);
  if (!strcmp(argv[1], "workers")) crowd(32 * argc);
  if (!strcmp(argv[1], "stack")) recurse(16 * argc);
  if (!strcmp(argv[1], "overrun")) overrun(argc << 22);
#pragma acc wait
  puts("ok");
}
