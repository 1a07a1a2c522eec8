/* A thread's passage into Go, and back out into a kernel. */
#include <signal.h>

#include "front.h"
#include "guest.h"

enum { DEVICE_NONE = 0, DEVICE_HOST = 2, DEVICE_NOT_HOST = 4 };

static __thread int running_on = DEVICE_HOST;
static __thread volatile int calls_in_progress;

/* The program's floating-point mode while Go runs in its own, or NULL if the two are the same. */
static __thread uint32_t *set_aside;

void proflib_enter_go(proflib_gomp_fn *go, struct proflib_call *call) {
  uint32_t mode = proflib_float_mode(), *outer = set_aside;
  set_aside = proflib_float_mode_suits_go(mode) ? NULL : &mode;
  if (set_aside) proflib_set_float_mode(PROFLIB_FLOAT_DEFAULT);
  calls_in_progress++;
  go(call);
  calls_in_progress--;
  if (set_aside) proflib_set_float_mode(mode);
  set_aside = outer;
}

bool proflib_is_mid_call(void) { return calls_in_progress > 0 || running_on != DEVICE_HOST; }

/* Go has the program's handlers run on the signal stack. */
bool proflib_interrupted_go(void) {
  stack_t stack;
  return calls_in_progress > 0 && sigaltstack(NULL, &stack) == 0 && stack.ss_flags & SS_ONSTACK;
}

void proflib_run_kernel(uintptr_t kernel, uintptr_t slots, int device_type) {
  int outer = running_on;
  running_on = device_type;
  if (set_aside) proflib_set_float_mode(*set_aside);
  ((void (*)(void *))kernel)((void *)slots);
  if (set_aside) {
    *set_aside = proflib_float_mode();
    proflib_set_float_mode(PROFLIB_FLOAT_DEFAULT);
  }
  running_on = outer;
}

int proflib_is_on_device(int device_type) {
  return device_type == running_on || device_type == (running_on == DEVICE_HOST ? DEVICE_NONE : DEVICE_NOT_HOST);
}
