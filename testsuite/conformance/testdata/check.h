/* The harness of the C and C++ conformance programs. It needs only OpenACC and POSIX.
 *
 * A program runs each check in a process of its own, and prints "RESULT<tab>DESCRIPTION" for each. Why a check
 * did not pass goes to standard error. Arguments, if any, name the checks to run. */
#ifndef CHECK_H
#define CHECK_H

#include <openacc.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum { FAILED = 2, NOT_APPLICABLE = 77, MAX_CHECKS = 128, HANG_SECONDS = 60 };

static struct check {
  const char *name, *description;
  void (*run)(void);
} checks[MAX_CHECKS];

#define CHECK(function, text)                                       \
  static void function(void);                                       \
  __attribute__((constructor)) static void add_##function(void) {   \
    struct check check = {#function, text, function};               \
    checks[__COUNTER__] = check;                                    \
  }                                                                 \
  static void function(void)

#define REQUIRE(condition)                                                    \
  do {                                                                        \
    if (!(condition)) {                                                       \
      fprintf(stderr, "%s:%d: not so: %s\n", __FILE__, __LINE__, #condition); \
      _exit(FAILED);                                                          \
    }                                                                         \
  } while (0)

/* For checks that mean nothing where the device shares the host's memory. */
static inline void need_separate_memory(void) {
  if (acc_get_device_type() == acc_device_host) _exit(NOT_APPLICABLE);
}

/* Returns the wait status. The caller must not have used OpenACC yet. */
static int run_apart(void (*run)(void)) {
  fflush(NULL);
  pid_t child = fork();
  if (child == 0) {
    alarm(HANG_SECONDS);
    run();
    exit(0);
  }
  int status;
  waitpid(child, &status, 0);
  return status;
}

static inline void require_exit(void (*run)(void), int expected) {
  int status = run_apart(run);
  REQUIRE(WIFEXITED(status));
  if (WEXITSTATUS(status) == NOT_APPLICABLE) _exit(NOT_APPLICABLE);
  REQUIRE(WEXITSTATUS(status) == expected);
}

static const char *verdict(int status) {
  if (WIFSIGNALED(status)) return WTERMSIG(status) == SIGALRM ? "hangs" : "crashes";
  return WEXITSTATUS(status) == 0 ? "yes" : WEXITSTATUS(status) == NOT_APPLICABLE ? "n/a" : "no";
}

int main(int argc, char **argv) {
  for (struct check *check = checks; check->run; check++) {
    int chosen = argc == 1;
    for (int i = 1; i < argc; i++) chosen |= strcmp(argv[i], check->name) == 0;
    if (chosen) printf("%s\t%s\n", verdict(run_apart(check->run)), check->description);
  }
  return 0;
}

#endif
