// Compares the engine's remembered stacks with the C library's, along random paths through frames that are
// fixed, that grow at run time, that are realigned, and that signals interrupt. Prints how many it compared,
// and for how many the engine needed the unwinder.
#include <alloca.h>
#include <execinfo.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unwind.h>

#include "stack.h"

static long compared, unwound;

_Unwind_Reason_Code __real__Unwind_Backtrace(_Unwind_Trace_Fn, void *);
_Unwind_Reason_Code __wrap__Unwind_Backtrace(_Unwind_Trace_Fn visit, void *data) {
  unwound++;
  return __real__Unwind_Backtrace(visit, data); // a tail call, so it adds no frame
}

#define FRAME __attribute__((noipa)) static void
#define KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

FRAME compare(void) {
  static struct proflib_stack stack;
  static void *expected[PROFLIB_MAX_FRAMES + 1];
  proflib_unwind(&stack, __builtin_return_address(0));
  unsigned depth = backtrace(expected, PROFLIB_MAX_FRAMES + 1) - 1;
  if (stack.depth != depth || memcmp(stack.frames, expected + 1, depth * sizeof *expected) != 0) {
    printf("stack %ld differs: %u frames, and %u expected\n", compared, stack.depth, depth);
    exit(1);
  }
  compared++;
}

static void descend(int depth);

FRAME fixed(int depth) {
  char unset[48];
  descend(depth);
  KEEP(unset);
}

// The space is left unset, so it holds the return addresses of earlier paths.
FRAME growing(int depth) {
  char *unset = alloca(16 * (rand() % 6));
  descend(depth);
  KEEP(unset);
}

FRAME realigned(int depth) {
  _Alignas(64) char unset[64];
  char *more = alloca(16 * (rand() % 2));
  descend(depth);
  KEEP(unset);
  KEEP(more);
}

static int depth_in_handler;
static void handler(int number) {
  descend(depth_in_handler);
  KEEP(&number);
}

FRAME descend(int depth) {
  int choice = rand() % 200;
  if (depth-- == 0) compare();
  else if (choice == 0) depth_in_handler = depth, raise(SIGUSR1);
  else if (choice < 60) fixed(depth);
  else if (choice < 170) growing(depth);
  else realigned(depth);
  KEEP(&choice);
}

static void *wander(void *unused) {
  for (int i = 0; i < 30000; i++) descend(i % 1000 ? rand() % 4 : 50);
  return unused;
}

int main(void) {
  pthread_t thread;
  sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_NODEFER}, NULL);
  wander(NULL);
  pthread_create(&thread, NULL, wander, NULL);
  pthread_join(thread, NULL);
  printf("%ld %ld\n", compared, unwound);
}
