#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include "guest.h"
#include "inner.h"
#include "masks.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))

/* A Go library installs handlers for these. */
static const int taken[] = {SIGURG, SIGPIPE, SIGSEGV, SIGBUS, SIGFPE};
enum { URGENT, PIPE };
static struct sigaction before_go[COUNT(taken)];
static struct sigaction go_urgent;

/* Go unblocks these on every thread that it meets, and a program may be waiting for them with sigwait. */
static const int opened[] = {SIGCHLD, SIGPROF};
PROFLIB_THREAD_LOCAL volatile bool block_again[COUNT(opened)];

void proflib_guest_save_handlers(void) {
  for (size_t i = 0; i < COUNT(taken); i++) sigaction(taken[i], NULL, &before_go[i]);
}

void proflib_guest_restore_handlers(void) {
  for (size_t i = 0; i < COUNT(taken); i++) sigaction(taken[i], &before_go[i], NULL);
}

static bool has_handler(const struct sigaction *action) {
  return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;
}

static bool is_installed_like_go(const struct sigaction *action) {
  const int flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART;
  return has_handler(action) && (action->sa_flags & flags) == flags && sigismember(&action->sa_mask, SIGTERM);
}

/* Go preempts goroutines with SIGURG, and the last runtime loaded would keep it from the earlier ones. */
static void on_urgent(int number, siginfo_t *info, void *context) {
  for (size_t i = 0; i < COUNT(opened); i++) {
    if (block_again[i]) sigaddset(&((ucontext_t *)context)->uc_sigmask, opened[i]);
    block_again[i] = false;
  }
  go_urgent.sa_sigaction(number, info, context);

  const struct sigaction *earlier = &before_go[URGENT];
  bool is_preemption = info->si_code == SI_TKILL && info->si_pid == getpid();
  if (!has_handler(earlier) || (is_preemption && !is_installed_like_go(earlier))) return;
  if (earlier->sa_flags & SA_SIGINFO)
    earlier->sa_sigaction(number, info, context);
  else
    earlier->sa_handler(number);
}

static pthread_key_t signal_stack_key;
static bool has_signal_stack_key;
enum { SIGNAL_STACK_BYTES = 1 << 20, GUARD_BYTES = 1 << 16 };

/* Other destructors enter Go, and may set off more: this one asks to be called again until they are done. */
static void free_signal_stack(void *mapping) {
  PROFLIB_THREAD_LOCAL int rounds;
  if (++rounds < PTHREAD_DESTRUCTOR_ITERATIONS - 1 && pthread_setspecific(signal_stack_key, mapping) == 0) return;
  stack_t current, none = {.ss_flags = SS_DISABLE};
  sigaltstack(NULL, &current);
  if (current.ss_sp == (char *)mapping + GUARD_BYTES && sigaltstack(&none, NULL) != 0) return;
  munmap(mapping, GUARD_BYTES + SIGNAL_STACK_BYTES);
}

void proflib_guest_share_handlers(void) {
  has_signal_stack_key = pthread_key_create(&signal_stack_key, free_signal_stack) == 0;

  /* Go has no use for SIGPIPE on threads that block it, and an ignored SIGPIPE must stay so across exec. */
  sigaction(SIGPIPE, &before_go[PIPE], NULL);

  sigaction(SIGURG, NULL, &go_urgent);
  if (!is_installed_like_go(&go_urgent)) return;
  struct sigaction shared = go_urgent;
  shared.sa_sigaction = on_urgent;
  sigaction(SIGURG, &shared, NULL);
}

/* Leaves a SIGURG pending on a thread that is about to meet Go. It arrives with the very call in which Go
 * unblocks the signals in `opened`, ahead of them, and its handler blocks them again. */
void proflib_guest_keep_mask(void) {
  sigset_t mask;
  pthread_sigmask(SIG_BLOCK, NULL, &mask);
  bool any_blocked = false;
  for (size_t i = 0; i < COUNT(opened); i++) any_blocked |= sigismember(&mask, opened[i]);
  struct sigaction current;
  if (!any_blocked || sigaction(SIGURG, NULL, &current) != 0 || !is_installed_like_go(&current)) return;

  sigset_t urgent = proflib_only_signal(SIGURG);
  pthread_sigmask(SIG_BLOCK, &urgent, NULL);
  for (size_t i = 0; i < COUNT(opened); i++) block_again[i] = sigismember(&mask, opened[i]);
  pthread_kill(pthread_self(), SIGURG);
}

/* Go would give the thread a signal stack of 32 KiB, too small for some of the program's handlers. */
void proflib_guest_give_signal_stack(void) {
  stack_t stack;
  if (!has_signal_stack_key || sigaltstack(NULL, &stack) != 0 || !(stack.ss_flags & SS_DISABLE)) return;
  char *mapping = mmap(NULL, GUARD_BYTES + SIGNAL_STACK_BYTES, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (mapping == MAP_FAILED) return;
  mprotect(mapping, GUARD_BYTES, PROT_NONE);
  sigaltstack(&(stack_t){.ss_sp = mapping + GUARD_BYTES, .ss_size = SIGNAL_STACK_BYTES}, NULL);
  pthread_setspecific(signal_stack_key, mapping);
}

static bool is_fault(int number) {
  return number == SIGSEGV || number == SIGBUS || number == SIGFPE || number == SIGILL || number == SIGTRAP ||
         number == SIGABRT || number == SIGKILL || number == SIGSTOP;
}

#define BIT(number) (UINT64_C(1) << ((number) - 1))

/* A handler that calls `signal` to install itself again is restless: it leaves the signal stack at each run. That shows
 * by its needing a second move, which a timer may fire too often to wait for. It settles after many calm looks. */
_Atomic uint64_t proflib_guest_restless;
static _Atomic uint64_t suspects = BIT(SIGALRM) | BIT(SIGVTALRM) | BIT(SIGPROF);
static atomic_int calm_looks;
enum { LOOKS_TO_SETTLE = 100 };

/* A handler that interrupts Go code would otherwise run on a goroutine's stack, and overrun it. */
static void move_to_signal_stack(int number) {
  struct sigaction action, replaced;
  if (sigaction(number, NULL, &action) != 0 || !has_handler(&action) || action.sa_flags & SA_ONSTACK) return;
  action.sa_flags |= SA_ONSTACK;
  sigaction(number, &action, &replaced);
  bool program_changed_it_meanwhile = replaced.sa_handler != action.sa_handler || (replaced.sa_flags | SA_ONSTACK) != action.sa_flags;
  if (program_changed_it_meanwhile) sigaction(number, &replaced, NULL);

  if (atomic_fetch_or(&suspects, BIT(number)) & BIT(number)) {
    calm_looks = 0;
    proflib_guest_restless |= BIT(number);
  }
}

void proflib_guest_move_handlers_to_signal_stack(void) {
  if (proflib_guest_restless && ++calm_looks > LOOKS_TO_SETTLE) proflib_guest_restless = 0;
  for (int number = 1; number < NSIG; number++)
    if (!is_fault(number)) move_to_signal_stack(number);
}

/* Moving them at each entry instead would race with the program's own changes. */
uint64_t proflib_guest_block_restless(void) {
  uint64_t restless = proflib_guest_restless, before = 0;
  syscall(SYS_rt_sigprocmask, SIG_BLOCK, &restless, &before, sizeof restless);
  return restless & ~before;
}

void proflib_guest_unblock(uint64_t signals) { syscall(SYS_rt_sigprocmask, SIG_UNBLOCK, &signals, NULL, sizeof signals); }
