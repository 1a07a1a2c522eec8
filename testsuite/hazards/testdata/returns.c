// usage: returns SCENE
// Forks in the middle of an event or an OpenACC call, and has the child return there.
#define _GNU_SOURCE
#include <execinfo.h>
#include <openacc.h>
#include <string.h>
#include <sys/resource.h>

#include "child.h"

enum { ALARMS = 200 };

static volatile sig_atomic_t is_child, children;

static void fork_and_return(int number) {
  if (fork() == 0) {
    is_child = true;
    signal(SIGALRM, SIG_DFL);
    alarm(HANG_SECONDS);
  } else {
    tell_of_child();
    children++;
  }
}

// Most of the time is spent in events. No alarm comes in the first constructs or in the exit, which call malloc.
static void from_alarms(void) {
  long constructs = 0;
  signal(SIGALRM, fork_and_return);
  for (; constructs < 1000; constructs++) compute(NULL);
  set_what_children_inherit();
  for (int armed = 1; armed <= ALARMS; armed++)
    for (ualarm(50 + armed, 0); children < armed; constructs++) {
      if (is_child) live_as_child();
      compute(NULL);
    }
  fprintf(stderr, "constructs %ld\n", constructs);
}

// The tool raises SIGUSR2 in its second callback.
static void be_interrupted(void (*handler)(int)) {
  signal(SIGUSR1, fork_and_return);
  signal(SIGUSR2, handler);
  compute(NULL);
  compute(NULL);
}

static void in_go(void (*handler)(int)) {
  set_what_children_inherit();
  be_interrupted(handler);
  if (is_child) live_as_child();
}

static void fork_in_inner_handler(int number) {
  raise(SIGUSR1);
  if (is_child) puts("the outer handler goes on");
}

static void fork_twice(int number) {
  fork_and_return(number);
  if (!is_child) return;
  fork_and_return(number);
  if (children > 0) _exit(0);
}

static void fork_and_trace(int number) {
  void *frames[64];
  fork_and_return(number);
  if (is_child && backtrace(frames, 64) < 2) _exit(CHANGED);
}

// The parent is itself a child, whose file is made in its first event. The alarms sweep over that moment.
static void in_first_events(void) {
  for (int i = 0; i < 1000; i++) compute(NULL);
  signal(SIGALRM, fork_and_return);
  for (int delay = 20; delay < 420; delay += 8) {
    if (fork() == 0) {
      for (ualarm(delay, 0); children == 0 && !is_child;) compute(NULL);
      compute(NULL), compute(NULL);
      exit(WELL);
    }
    wait(NULL);
  }
}

static void *end_as_thread(void *unused) {
  be_interrupted(fork_and_return);
  return unused;
}

static void fault_as_child(void) {
  be_interrupted(fork_and_return);
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  if (is_child) *(volatile int *)NULL = 0;
}

static pthread_t main_thread;

static void interrupt_main(void) {
  usleep(100000); // for it to be waiting
  pthread_kill(main_thread, SIGUSR2);
  while (children == 0) usleep(1000);
}

// No look comes in time to move this handler to the signal stack.
static void interrupt_main_anew(void) {
  usleep(100000);
  signal(SIGUSR2, fork_and_return);
  interrupt_main();
}

static void fork_in_kernel(void) {
  fork_and_return(0);
  if (is_child) puts("the kernel goes on");
}

// The emulated device runs host code, which a kernel can reach through a pointer.
static void run_kernel(void (*kernel)(void), int queue) {
  main_thread = pthread_self();
  signal(SIGUSR2, fork_and_return);
#pragma acc parallel async(queue) num_gangs(1)
  kernel();
  acc_wait_all();
}

int main(int argc, char **argv) {
  if (strcmp(argv[1], "from-alarms") == 0) from_alarms();
  else if (strcmp(argv[1], "first-events") == 0) in_first_events();
  else if (strcmp(argv[1], "in-go") == 0) in_go(fork_and_return);
  else if (strcmp(argv[1], "inner-handler") == 0) in_go(fork_in_inner_handler);
  else if (strcmp(argv[1], "grandchild") == 0) in_go(fork_twice);
  else if (strcmp(argv[1], "backtrace") == 0) in_go(fork_and_trace);
  else if (strcmp(argv[1], "thread-ends") == 0) pthread_join(spawn(end_as_thread, 0), NULL);
  else if (strcmp(argv[1], "faults") == 0) fault_as_child();
  else if (strcmp(argv[1], "while-waiting") == 0) run_kernel(interrupt_main, 1);
  else if (strcmp(argv[1], "new-handler") == 0) run_kernel(interrupt_main_anew, 1);
  else if (strcmp(argv[1], "in-kernel") == 0) run_kernel(fork_in_kernel, acc_async_sync);
  else if (strcmp(argv[1], "in-async-kernel") == 0) run_kernel(fork_in_kernel, 1);
  else return fputs("no such scene\n", stderr), 99;
  return 0;
}
