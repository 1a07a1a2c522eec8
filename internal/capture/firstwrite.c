/* The copy makes the pages read-only, and notes where it faults. The program itself could not: the pages may hold
 * its stacks, and the fault may have no room on them. Binding a call writes too, hence -fno-plt or -z now. */
#define _GNU_SOURCE
#include "firstwrite.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* These names, and `syscall`, get past sanitizers, which would report the fault. */
extern __typeof__(sigaction) __sigaction;
extern __typeof__(clone) __clone;

enum { STACK_SIZE = 128 << 10, HANG_SECONDS = 2 };

static struct {
  struct proflib_pages pages;
  void (*call)(void);
  void *_Atomic *found;
} search;

static void end_copy(int number, siginfo_t *fault, void *context) {
  (void)context;
  uintptr_t address = (uintptr_t)fault->si_addr;
  if (number == SIGSEGV && address >= search.pages.start && address < search.pages.end) *search.found = fault->si_addr;
  syscall(SYS_kill, syscall(SYS_getpid), SIGKILL); /* at an exit, Valgrind would flush the program's buffers */
}

static int run_copy(void *unused) {
  (void)unused;
  static struct sigaction action = {.sa_sigaction = end_copy, .sa_flags = SA_SIGINFO};
  __sigaction(SIGSEGV, &action, NULL);
  __sigaction(SIGALRM, &action, NULL);
  sigset_t blocked;
  sigfillset(&blocked);
  sigdelset(&blocked, SIGSEGV);
  sigdelset(&blocked, SIGALRM);
  pthread_sigmask(SIG_SETMASK, &blocked, NULL);
  prctl(PR_SET_DUMPABLE, 0); /* whatever happens, it leaves no core */
  alarm(HANG_SECONDS);
  if (syscall(SYS_mprotect, search.pages.start, search.pages.end - search.pages.start, PROT_READ) == 0) search.call();
  return 0;
}

bool proflib_find_first_write(struct proflib_pages pages, void (*call)(void), void *_Atomic *found) {
  static _Alignas(16) char stack[STACK_SIZE];
  search.pages = pages, search.call = call, search.found = found;
  sigset_t all, mask;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &mask);
  /* With no signal at its end and no tracer, neither the program nor its debugger hears of the copy. */
  long copy = __clone(run_copy, stack + sizeof stack, CLONE_UNTRACED, NULL);
  if (copy > 0) syscall(SYS_wait4, copy, NULL, __WCLONE, NULL);
  pthread_sigmask(SIG_SETMASK, &mask, NULL);
  return copy > 0;
}
