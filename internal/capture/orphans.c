/* Neither lock has a symbol, but each is the first of its library's variables that a certain call writes. So the
 * child, which has one thread, makes that call with the variables read-only, and frees the lock at the fault.
 * A thread waiting for libgomp's lock would not give it away: under OMP_WAIT_POLICY=active it only spins. */
#define _GNU_SOURCE
#include "orphans.h"

#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>

#include "event.h"
#include "module.h"

struct lock {
  struct proflib_pages variables;
  void (*take_and_release)(void);
  void (*set_free)(void *address);
};

static acc_prof_reg libgomp_register;

static void never_registered(acc_prof_info *prof, acc_event_info *event, acc_api_info *api) { (void)prof, (void)event, (void)api; }

/* By the specification, this changes nothing. */
static void toggle_unknown_callback(void) { libgomp_register(acc_ev_compute_construct_start, never_registered, acc_toggle); }

static void clear_word(void *address) { *(int *)address = 0; }

static int stop_at_once(struct dl_phdr_info *library, size_t size, void *data) {
  (void)library, (void)size, (void)data;
  return 1;
}

static void visit_first_library(void) { dl_iterate_phdr(stop_at_once, NULL); }

static void renew_mutex(void *address) {
  pthread_mutex_t *mutex = address;
  if (mutex->__data.__kind == PTHREAD_MUTEX_RECURSIVE) *mutex = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
}

static struct lock libgomp = {.take_and_release = toggle_unknown_callback, .set_free = clear_word};
static struct lock loader = {.take_and_release = visit_first_library, .set_free = renew_mutex};
static const struct lock *volatile sought;

static bool allow(int access) {
  return mprotect((void *)sought->variables.start, sought->variables.end - sought->variables.start, access) == 0;
}

/* Returns to the write, as a jump out would lose the floating-point mode. Any other fault ends the child. */
static void on_fault(int number, siginfo_t *fault, void *context) {
  (void)context;
  uintptr_t address = (uintptr_t)fault->si_addr;
  if (address >= sought->variables.start && address < sought->variables.end && allow(PROT_READ | PROT_WRITE))
    sought->set_free(fault->si_addr);
  else
    signal(number, SIG_DFL);
}

static void seek(const struct lock *lock) {
  sought = lock;
  if (!lock->variables.end) return;
  if (allow(PROT_READ)) lock->take_and_release();
  allow(PROT_READ | PROT_WRITE);
}

extern char __libc_single_threaded __attribute__((weak)); /* since glibc 2.32 */
static __thread bool had_threads;

static void before_fork(void) { had_threads = !&__libc_single_threaded || !__libc_single_threaded; }

static void in_child(void) {
  if (!had_threads) return;
  int saved_errno = errno;
  struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO}, program_action;
  sigset_t program_mask;
  sigfillset(&action.sa_mask);
  sigdelset(&action.sa_mask, SIGSEGV);
  pthread_sigmask(SIG_SETMASK, &action.sa_mask, &program_mask);
  sigaction(SIGSEGV, &action, &program_action);

  seek(&libgomp);
  seek(&loader);

  sigaction(SIGSEGV, &program_action, NULL);
  pthread_sigmask(SIG_SETMASK, &program_mask, NULL);
  errno = saved_errno;
}

static void watch(struct lock *lock, uintptr_t code_of_its_library) {
  static bool watching;
  lock->variables = proflib_module_variables(code_of_its_library);
  if (!watching) watching = pthread_atfork(before_fork, NULL, in_child) == 0;
}

void proflib_orphans_free_libgomp_lock(acc_prof_reg reg) {
  if (!proflib_is_in_libgomp(reg)) return;
  libgomp_register = reg;
  watch(&libgomp, (uintptr_t)reg);
}

void proflib_orphans_free_loader_lock(void) { watch(&loader, _r_debug.r_brk); }
