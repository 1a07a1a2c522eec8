// usage: long_kernel [hang]
// Queues one long kernel, and waits for it on another line. With an argument it is then killed, 3 s later.
#include <signal.h>
#include <unistd.h>

int main(int argc, char **argv) {
  double x = 1;
#pragma acc data copy(x)
  {
#pragma acc serial present(x) async(1)
    for (int i = 0; i < 10000000; i++) x = x * 0.999 + 1;
#pragma acc wait(1)
    if (argc > 1) sleep(3), raise(SIGKILL);
  }
  return x < 999;
}
