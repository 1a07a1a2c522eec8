#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

// A stack_size of 0 is the default.
static pthread_t spawn(void *(*run)(void *), size_t stack_size) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  if (stack_size) pthread_attr_setstacksize(&attributes, stack_size);
  pthread_t thread;
  if (pthread_create(&thread, &attributes, run, NULL) != 0) puts("no thread"), exit(1);
  return thread;
}
