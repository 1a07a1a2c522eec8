// What a forked child does, and what its parent prints of it.
#include <fenv.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spawn.h"

enum { HANG_SECONDS = 30, WELL = 5, CHANGED = 6 };

static void *compute(void *unused) {
  int cells[4];
#pragma acc parallel loop copyout(cells)
  for (int i = 0; i < 4; i++) cells[i] = i;
  if (cells[3] != 3) puts("WRONG");
  return unused;
}

static void on_fault(int number) { _exit(number); }

static void set_what_children_inherit(void) {
  sigset_t fault;
  sigemptyset(&fault);
  sigaddset(&fault, SIGSEGV);
  pthread_sigmask(SIG_SETMASK, &fault, NULL);
  signal(SIGSEGV, on_fault);
  fesetround(FE_UPWARD);
}

static bool has_inherited(void) {
  sigset_t mask;
  struct sigaction action;
  pthread_sigmask(SIG_BLOCK, NULL, &mask);
  sigaction(SIGSEGV, NULL, &action);
  return sigismember(&mask, SIGSEGV) && !sigismember(&mask, SIGTERM) && action.sa_handler == on_fault && fegetround() == FE_UPWARD;
}

static void live_as_child(void) {
  if (!has_inherited()) _exit(CHANGED);
  alarm(HANG_SECONDS);
  compute(NULL);
  pthread_join(spawn(compute, 0), NULL);
  exit(WELL);
}

static void tell_of_child(void) {
  int status;
  wait(&status);
  if (WIFSIGNALED(status)) dprintf(STDOUT_FILENO, "child's signal %d\n", WTERMSIG(status));
  else dprintf(STDOUT_FILENO, "child's status %d\n", WEXITSTATUS(status));
  if (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM) _exit(1); // the next would hang too
}
