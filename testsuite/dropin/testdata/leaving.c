/* Short threads offload and end, while a handler with a large frame keeps interrupting them. */
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <sys/time.h>

static void with_large_frame(int number) {
  volatile char frame[100000];
  for (int i = sizeof frame - 1; i >= 0; i -= 512) frame[i] = 1;
}

static sigset_t alarms;

static void *offload(void *unused) {
  pthread_sigmask(SIG_UNBLOCK, &alarms, NULL);
#pragma acc parallel
  ;
  return unused;
}

int main(void) {
  sigaddset(&alarms, SIGALRM);
  signal(SIGALRM, with_large_frame);
  offload(NULL);
  pthread_sigmask(SIG_BLOCK, &alarms, NULL);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
  for (int i = 0; i < 2000; i++) {
    pthread_t thread;
    pthread_create(&thread, NULL, offload, NULL);
    pthread_join(thread, NULL);
  }
}
