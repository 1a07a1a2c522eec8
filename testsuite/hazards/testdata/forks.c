// usage: forks SCENE
// Forks at awkward moments. Most children run two constructs, and the parent prints how each ended.
#define _GNU_SOURCE
#include <acc_prof.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <linux/capability.h>
#include <malloc.h>
#include <openacc.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "child.h"

enum { CHILDREN = 20, NOBODY = 65534 };

static bool child_computes = true, is_last_process;

static void *run_child(void *unused) {
  set_what_children_inherit();
  if (fork() == 0) {
    if (is_last_process) alarm(HANG_SECONDS), compute(NULL), compute(NULL), exit(WELL);
    if (child_computes) live_as_child();
    _exit(WELL);
  }
  tell_of_child();
  return unused;
}

static atomic_bool over;
static sem_t arrived, released;

static void *compute_until_over(void *unused) {
  compute(NULL);
  sem_post(&arrived);
  while (!over) compute(NULL);
  return unused;
}

static void *restart_until_over(void *unused) {
  alarm(HANG_SECONDS);
  for (int job = 0; !over; job++) {
    acc_init(acc_device_host);
    acc_shutdown(acc_device_host);
    if (job == 0) sem_post(&arrived);
    usleep(50000);
  }
  return unused;
}

static void fork_beside(void *(*work)(void *), int children) {
  pthread_t thread = spawn(work, 0);
  sem_wait(&arrived);
  for (int i = 0; i < children; i++) run_child(NULL);
  over = true;
  pthread_join(thread, NULL);
}

// What `busy` leaves to chance: the other thread holds a lock for the whole of the fork.
static void fork_while(void *(*hold_lock)(void *)) {
  pthread_t thread = spawn(hold_lock, 0);
  sem_wait(&arrived);
  pthread_join(spawn(run_child, PTHREAD_STACK_MIN), NULL);
  sem_post(&released);
  pthread_join(thread, NULL);
}

static int stay_once(void) { return !atomic_exchange(&over, true) && sem_post(&arrived) == 0 && sem_wait(&released) == 0; }

static void stay_in_event(acc_prof_info *prof, acc_event_info *event, acc_api_info *api) { stay_once(); }

static void *fire_event(void *unused) {
  acc_prof_register(acc_ev_compute_construct_start, stay_in_event, acc_reg);
  return compute(unused);
}

static void *compute_twice(void *unused) { return compute(NULL), compute(unused); }

// The fork tires of waiting for this start, and the child has to make its own.
static void *start_device(void *unused) {
  acc_prof_register(acc_ev_device_init_start, stay_in_event, acc_reg);
  return compute_twice(unused);
}

static void linger_once(acc_prof_info *prof, acc_event_info *event, acc_api_info *api) {
  if (!atomic_exchange(&over, true)) sem_post(&arrived), usleep(10000);
}

// This start is too far on to be made again, so the fork has to wait for it.
static void *finish_starting_device(void *unused) {
  acc_prof_register(acc_ev_device_init_end, linger_once, acc_reg);
  return compute_twice(unused);
}

static int stay_at_library(struct dl_phdr_info *library, size_t size, void *unused) { return stay_once(); }

static void *list_libraries(void *unused) { return dl_iterate_phdr(stay_at_library, NULL), compute(unused); }

static pthread_mutex_t library_lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t fork_begun;

static void lock_library(void) { sem_post(&fork_begun), pthread_mutex_lock(&library_lock); }
static void unlock_library(void) { pthread_mutex_unlock(&library_lock); }

// The limit binds neither root nor a process with capabilities. Files are still made under the effective id.
static void forbid_more_processes(void) {
  if (!is_last_process) return;
  if (getuid() == 0) syscall(SYS_setresuid, NOBODY, -1, -1);
  syscall(SYS_capset, &(struct __user_cap_header_struct){.version = _LINUX_CAPABILITY_VERSION_3}, (struct __user_cap_data_struct[2]){0});
  setrlimit(RLIMIT_NPROC, &(struct rlimit){0, 0});
  if (syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) >= 0) _exit(CHANGED);
}

// As in a library that is initialised before libgomp: its handlers run after the tools' before a fork, and first in the child.
static void guard_library(void) {
  sem_init(&fork_begun, 0, 0);
  pthread_atfork(lock_library, unlock_library, unlock_library);
  pthread_atfork(NULL, NULL, forbid_more_processes);
}
__attribute__((section(".preinit_array"), used)) static void (*const before_libraries)(void) = guard_library;

// libgomp runs the oldest callback last, so this one holds the device's lock after the tools have seen the start end.
static void linger_after_tools(int argc, char **argv) {
  if (strcmp(argv[1], "last-in-start") == 0) acc_prof_register(acc_ev_device_init_end, linger_once, acc_reg);
}
__attribute__((section(".preinit_array"), used)) static void (*const before_tools)(int, char **) = linger_after_tools;

static void *compute_in_library(void *unused) {
  pthread_mutex_lock(&library_lock);
  sem_post(&arrived), sem_wait(&fork_begun);
  compute(NULL);
  return unlock_library(), unused;
}

static _Alignas(4096) char guard_page[4096], signal_stack[1 << 16];

static void fork_helper(int number) {
  if (fork() == 0) _exit(access(guard_page, F_OK) != 0 && errno == EFAULT ? WELL : CHANGED);
}

// With libgomp linked statically, this stack and this page lie among its variables.
static void from_handler(void) {
  pthread_join(spawn(compute, 0), NULL);
  mprotect(guard_page, sizeof guard_page, PROT_NONE);
  sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof signal_stack}, NULL);
  sigaction(SIGUSR1, &(struct sigaction){.sa_handler = fork_helper, .sa_flags = SA_ONSTACK}, NULL);
  raise(SIGUSR1);
  tell_of_child();
}

static atomic_int alarms;

static void fork_and_wait(int number) {
  if (fork() == 0) _exit(0);
  wait(NULL);
  alarms++;
}

// The handler is sure to interrupt malloc_stats with malloc's lock held: it raises the signal by printing.
static ssize_t raise_alarm(void *unused, const char *text, size_t size) { return alarms == 0 ? raise(SIGALRM), size : size; }

static void in_malloc(void) {
  signal(SIGALRM, fork_and_wait);
  stderr = fopencookie(NULL, "w", (cookie_io_functions_t){.write = raise_alarm});
  setvbuf(stderr, NULL, _IONBF, 0);
  malloc_stats();
}

// As after setuid, the process's own files in /proc become root's.
static void drop_privileges(void) {
  if (getuid() == 0 && setuid(NOBODY) != 0) exit(99);
  prctl(PR_SET_DUMPABLE, 0);
}

static ssize_t write_slowly(void *unused, const char *text, size_t size) { return sem_post(&arrived), sleep(8), size; }

static void *flush_slowly(void *unused) {
  fputc('.', fopencookie(NULL, "w", (cookie_io_functions_t){.write = write_slowly}));
  return fflush(NULL), unused;
}

// A handler's fork that only waits long, for another of glibc's locks.
static void slow_in_handler(void) {
  signal(SIGALRM, fork_and_wait);
  pthread_t thread = spawn(flush_slowly, 0);
  sem_wait(&arrived);
  raise(SIGALRM);
  pthread_join(thread, NULL);
}

static pid_t forked = -1;

static void fork_once(acc_prof_info *prof, acc_event_info *event, acc_api_info *api) {
  if (forked < 0) forked = fork();
}

// The child's own thread holds the lock, and goes on to release it.
static void from_callback(void) {
  pthread_join(spawn(compute, 0), NULL);
  set_what_children_inherit();
  acc_prof_register(acc_ev_compute_construct_end, fork_once, acc_reg);
  compute(NULL);
  if (forked == 0) live_as_child();
  tell_of_child();
}

int main(int argc, char **argv) {
  sem_init(&arrived, 0, 0);
  sem_init(&released, 0, 0);
  if (!strstr(argv[1], "start")) compute(NULL);
  if (strcmp(argv[1], "busy") == 0) fork_beside(compute_until_over, CHILDREN);
  else if (strcmp(argv[1], "restarts") == 0) child_computes = false, fork_beside(restart_until_over, 1);
  else if (strcmp(argv[1], "during-event") == 0) fork_while(fire_event);
  else if (strcmp(argv[1], "during-listing") == 0) fork_while(list_libraries);
  else if (strcmp(argv[1], "early-in-start") == 0) fork_while(start_device);
  else if (strcmp(argv[1], "late-in-start") == 0) fork_while(finish_starting_device);
  else if (strcmp(argv[1], "last-in-start") == 0) fork_while(compute_twice);
  else if (strcmp(argv[1], "library-lock") == 0) fork_while(compute_in_library);
  else if (strcmp(argv[1], "from-handler") == 0) from_handler();
  else if (strcmp(argv[1], "last-process") == 0) is_last_process = true, fork_while(fire_event);
  else if (strcmp(argv[1], "idle-child-in-start") == 0) child_computes = false, fork_while(start_device);
  else if (strcmp(argv[1], "in-malloc") == 0) in_malloc();
  else if (strcmp(argv[1], "in-daemons-malloc") == 0) drop_privileges(), in_malloc();
  else if (strcmp(argv[1], "slow-in-handler") == 0) slow_in_handler();
  else if (strcmp(argv[1], "from-callback") == 0) from_callback();
  else return fputs("no such scene\n", stderr), 99;
  return 0;
}
