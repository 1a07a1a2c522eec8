/* These locks have no symbols, but each is the first of its library's variables that a certain call writes. So the
 * child, which has one thread, makes that call with the variables read-only, and frees the lock at the fault.
 * A thread waiting for a lock of libgomp's would not give it away: under OMP_WAIT_POLICY=active it only spins. */
#define _GNU_SOURCE
#include "orphans.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include "engine.h"
#include "module.h"

struct lock {
  struct proflib_pages variables;
  void (*take_and_release)(void);
  void (*set_free)(void *address);
};

static acc_prof_reg libgomp_register;
static int (*libgomp_count_devices)(acc_device_t);

static void never_registered(acc_prof_info *prof, acc_event_info *event, acc_api_info *api) { (void)prof, (void)event, (void)api; }

/* By the specification, this changes nothing. */
static void toggle_unknown_callback(void) { libgomp_register(acc_ev_compute_construct_start, never_registered, acc_toggle); }

static void count_hosts(void) { libgomp_count_devices(acc_device_host); }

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

static struct lock events = {.take_and_release = toggle_unknown_callback, .set_free = clear_word};
static struct lock devices = {.take_and_release = count_hosts, .set_free = clear_word};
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

/* libgomp holds its lock on the devices while one starts, which callbacks make many times longer. A fork waits for
 * that to end. A start that begins after the wait has seldom got past its first event, and the child can redo it. */
static atomic_bool device_is_starting;
static _Atomic int64_t start_time;
static __thread bool starts_device;

static void on_device_start(acc_prof_info *prof, acc_event_info *event, acc_api_info *api) {
  (void)prof, (void)event, (void)api;
  device_is_starting = true; /* first: reaching a thread's variable calls malloc, which waits for a fork to end */
  start_time = proflib_now();
  starts_device = true;
}

static void on_device_started(acc_prof_info *prof, acc_event_info *event, acc_api_info *api) {
  (void)prof, (void)event, (void)api;
  starts_device = device_is_starting = false;
}

static bool another_thread_starts_device(void) { return device_is_starting && !starts_device; }

void proflib_orphans_await_device_start(void) {
  enum { POLL_MICROSECONDS = 200 };
  int saved_errno = errno, cancel_state;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
  while (another_thread_starts_device() && proflib_now() - start_time < PROFLIB_SECOND) usleep(POLL_MICROSECONDS);
  pthread_setcancelstate(cancel_state, NULL);
  errno = saved_errno;
}

extern char __libc_single_threaded __attribute__((weak)); /* since glibc 2.32 */
static __thread bool had_threads;

static void before_fork(void) {
  had_threads = !&__libc_single_threaded || !__libc_single_threaded;
  proflib_orphans_await_device_start();
}

static void in_child(void) {
  if (!had_threads) return;
  int saved_errno = errno;
  struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO}, program_action;
  sigset_t program_mask;
  sigfillset(&action.sa_mask);
  sigdelset(&action.sa_mask, SIGSEGV);
  pthread_sigmask(SIG_SETMASK, &action.sa_mask, &program_mask);
  sigaction(SIGSEGV, &action, &program_action);

  seek(&events);
  if (another_thread_starts_device()) seek(&devices), device_is_starting = false;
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

static void *function_beside(acc_prof_reg reg, const char *name) {
  Dl_info owner;
  void *library = dladdr((void *)reg, &owner) ? dlopen(owner.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
  void *function = library ? dlsym(library, name) : NULL;
  if (library) dlclose(library);
  dlerror(); /* a failure is not the program's to find */
  return function;
}

void proflib_orphans_free_libgomp_locks(acc_prof_reg reg) {
  if (libgomp_register || !proflib_is_in_libgomp(reg)) return;
  libgomp_register = reg;
  watch(&events, (uintptr_t)reg);
  libgomp_count_devices = function_beside(reg, "acc_get_num_devices");
  if (libgomp_count_devices) watch(&devices, (uintptr_t)reg);
  reg(acc_ev_device_init_start, on_device_start, acc_reg);
  reg(acc_ev_device_init_end, on_device_started, acc_reg);
}

void proflib_orphans_free_loader_lock(void) { watch(&loader, _r_debug.r_brk); }
