/* usage: program SCENARIO */
#include <acc_callback.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

__attribute__((weak)) int on_openmp_threads(int (*work)(void));
static double field[1000];

static int offload(void) {
  int sum = 0;
#pragma acc parallel loop reduction(+:sum)
  for (int i = 0; i < 5; i++) sum += i;
  return sum;
}

static void plain(void) { printf("sum %d\n", offload()); }

static void secure(void) { printf("secure %lu, sum %d\n", getauxval(AT_SECURE), offload()); }

static void by_hand(void) {
  acc_register_library(acc_prof_register, acc_prof_unregister, acc_prof_lookup);
  plain();
}

static int late;
__attribute__((destructor)) static void destructor(void) {
  if (late) printf("destructor %d\n", offload());
}
static void exit_handler(void) { printf("exit handler %d\n", offload()); }

static void at_exit(void) {
  late = 1;
  atexit(exit_handler);
  plain();
}

static void in_child(void (*work)(void)) {
  fflush(stdout);
  int status;
  if (fork() == 0) work(), exit(0);
  wait(&status);
  printf("child ends with %d\n", WIFEXITED(status) ? WEXITSTATUS(status) : -1);
}

static void nothing(void) { printf("on host %d\n", acc_on_device(acc_device_host)); }
static void fork_first(void) { in_child(plain), plain(); }
static void fork_later(void) { plain(), in_child(plain), in_child(nothing), plain(); }

static void shell(void) {
  plain();
  fflush(stdout);
  exit(system("grep -h Threads /proc/$$/status /proc/self/status") != 0);
}

static void moved(void) {
  if (chdir("/") != 0) exit(2);
  errno = EDOM;
  offload();
  printf("errno %s\n", errno == EDOM ? "kept" : "lost");
}

static void openmp(void) { printf("%d\n", on_openmp_threads(offload)); }

static void absent(void) {
#pragma acc parallel loop present(field) /* absent */
  for (int i = 0; i < 1000; i++) field[i] = i;
}

static void clash(void) {
#pragma acc enter data copyin(field[0:500]) /* first */
#pragma acc enter data copyin(field[400:200]) /* second */
}

static void too_much(void) {
  size_t huge = (size_t)1 << 46;
  char *bytes = (char *)field + sizeof field;
  printf("acc_malloc gives %s\n", acc_malloc(huge) ? "memory" : "null");
#pragma acc enter data create(field) /* holder */
#pragma acc enter data create(bytes[0:huge]) /* huge */
}

static void freed_early(void) {
  char *bytes = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); /* as if freed */
#pragma acc enter data create(bytes[0:4096])
#pragma acc exit data copyout(bytes[0:4096]) async /* queued */
#pragma acc wait /* too late */
  puts("waited");
}

static void bad_pointer(void) {
  char *volatile nowhere = (char *)0x10000;
  char *bytes = nowhere;
#pragma acc enter data copyin(bytes[0:100000]) /* bad pointer */
}

static void fault_in_kernel(void) {
  int *volatile null = NULL;
  int *nowhere = null;
#pragma acc parallel async(1) deviceptr(nowhere)
  *nowhere = 1;
#pragma acc wait
}

#ifndef HAS_IMAGE
static void exit_in_kernel(void) {
#pragma acc serial async(1) copyin(field)
  if (field[0] == 0) exit(7);
#pragma acc wait
}
#endif

#define SCENARIO(name) \
  if (strcmp(argv[1], #name) == 0) return name(), 0

int main(int argc, char **argv) {
  SCENARIO(plain);
  SCENARIO(secure);
  SCENARIO(by_hand);
  SCENARIO(at_exit);
  SCENARIO(fork_first);
  SCENARIO(fork_later);
  SCENARIO(shell);
  SCENARIO(moved);
  SCENARIO(openmp);
  SCENARIO(absent);
  SCENARIO(clash);
  SCENARIO(too_much);
  SCENARIO(bad_pointer);
  SCENARIO(freed_early);
  SCENARIO(fault_in_kernel);
#ifndef HAS_IMAGE
  SCENARIO(exit_in_kernel);
#endif
  return 2;
}
