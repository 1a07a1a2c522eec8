#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include "passage.h"

#include <errno.h>
#include <signal.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

__thread struct proflib_passage *volatile proflib_passage;
volatile bool proflib_passage_closed;

#ifdef __x86_64__
enum {
  PAGE = 4096,
  CONTEXT_ALIGNMENT = 16,
  CONTEXT_BYTES = offsetof(ucontext_t, uc_sigmask),
  FLOAT_STATE_REACH = 1024,
  USER_CODE_SEGMENT = 0x33,
  HANDLER_BYTES = 2 << 20, /* more than any handler's frames */
  CALL_FRAME_BYTES = 2048, /* more than the frame that holds a passage */
};

/* The kernel reads the set before it refuses the request. */
static bool is_readable(uintptr_t address) {
  return syscall(SYS_rt_sigprocmask, -1, address, NULL, _NSIG / 8) == 0 || errno != EFAULT;
}

/* The kernel puts the floating-point state just above a context, and a pointer to it inside. A copy is no match. */
static bool is_saved_by_kernel(const ucontext_t *context) {
  return (uintptr_t)context->uc_mcontext.fpregs - (uintptr_t)context - CONTEXT_BYTES < FLOAT_STATE_REACH && !context->uc_link &&
         (uint16_t)context->uc_mcontext.gregs[REG_CSGSFS] == USER_CODE_SEGMENT;
}

static bool holds(const stack_t *stack, uintptr_t address) { return address - (uintptr_t)stack->ss_sp < stack->ss_size; }

__attribute__((used)) static void go_back(void) { __builtin_longjmp(proflib_passage->way_back, 1); }

/* It has no caller, and says so to a handler that takes a backtrace. */
__attribute__((visibility("hidden"))) void proflib_passage_way_out(void);
__asm__(".pushsection .text\n"
        ".type proflib_passage_way_out, @function\n"
        "proflib_passage_way_out:\n"
        ".cfi_startproc\n"
        ".cfi_undefined rip\n"
        "cld\n"
        "call go_back\n"
        ".cfi_endproc\n"
        ".popsection");

/* Searches the stack upwards: an unwinder could wait for a lock that stayed with a thread of the parent's. Contexts
 * of earlier signals may lie in unused variables and look the same, so every one is diverted. */
static bool divert_handler(uintptr_t passage) {
  stack_t signal_stack = {0};
  sigaltstack(NULL, &signal_stack);
  uintptr_t at = (uintptr_t)__builtin_frame_address(0) & -CONTEXT_ALIGNMENT, readable = at;
  uintptr_t end = holds(&signal_stack, at) ? (uintptr_t)signal_stack.ss_sp + signal_stack.ss_size : at + HANDLER_BYTES;
  if (at < passage && passage < end) end = passage;
  bool found = false;
  for (; at + CONTEXT_BYTES <= end; at += CONTEXT_ALIGNMENT) {
    for (; readable < at + CONTEXT_BYTES; readable = (readable & -PAGE) + PAGE)
      if (!is_readable(readable)) return found;
    if (!is_saved_by_kernel((ucontext_t *)at)) continue;
    greg_t *registers = ((ucontext_t *)at)->uc_mcontext.gregs;
    bool interrupted_a_handler = holds(&signal_stack, registers[REG_RSP]) && !holds(&signal_stack, passage);
    if (interrupted_a_handler) continue;
    registers[REG_RIP] = (uintptr_t)proflib_passage_way_out;
    registers[REG_RSP] = (passage - CALL_FRAME_BYTES) & -CONTEXT_ALIGNMENT;
    found = true;
  }
  return found;
}
#else
static bool divert_handler(uintptr_t passage) { return (void)passage, false; }
#endif

bool proflib_passage_close(void) {
  int saved_errno = errno;
  bool was_diverted = proflib_passage_closed; /* in the parent, if this is a handler's second fork */
  proflib_passage_closed = true;
  bool is_safe = !proflib_passage || was_diverted || divert_handler((uintptr_t)proflib_passage);
  errno = saved_errno;
  return is_safe;
}
