// usage: scenario WORD [NUMBER]
// Runs one kernel, then does what WORD says.
#include <proflib.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

static void kernel(void) {
#pragma acc parallel // line: kernel
  {}
}

static void leave_on_signal(int number) { _exit(number); }

int main(int argc, char **argv) {
  const char *word = argv[1];
  int number = argc > 2 ? atoi(argv[2]) : 0, cells[4] = {0};
  prctl(PR_SET_DUMPABLE, 0);
  kernel();
  if (strcmp(word, "exit") == 0) return number;
  if (strcmp(word, "exec") == 0) execl(argv[0], argv[0], "exit", NULL);
  if (strcmp(word, "echo") == 0) {
    for (int c; (c = getchar()) != EOF;) putchar(c);
    for (int i = 2; i < argc; i++) fprintf(stderr, "[%s]", argv[i]);
  }
  if (strcmp(word, "catch") == 0) signal(number, leave_on_signal);
  if (strcmp(word, "paced") == 0) { // a kernel for each byte of input, which it then echoes
    for (int c; (c = getchar()) != EOF; putchar(c), fflush(stdout))
      if (c == 'k') kernel();
    return 0;
  }

  proflib_range_push("last part");
#pragma acc data copy(cells) // line: region
  {
    if (strcmp(word, "signal") == 0) raise(number);
    if (strcmp(word, "sleep") == 0) usleep(1000 * number), kernel();
    if (strcmp(word, "_exit") == 0) _exit(number);
    if (strcmp(word, "catch") == 0 || strcmp(word, "hang") == 0) {
      puts("ready");
      fflush(stdout);
      pause();
    }
  }
  proflib_range_pop();
}
