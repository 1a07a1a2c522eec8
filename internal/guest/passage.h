/* A thread's call of Go, with a way back that does not lead through Go. Go cannot run in a forked child, and a signal
 * handler that interrupted it may fork and return. Each library that calls Go has its own copy of this. */
#ifndef PROFLIB_PASSAGE_H
#define PROFLIB_PASSAGE_H

#include <stdbool.h>

#pragma GCC visibility push(hidden)

struct proflib_passage {
  void *way_back[5]; /* for __builtin_setjmp, which costs a few stores */
};

/* This thread's innermost call. Code that Go calls may set it to NULL meanwhile, and must then look at `closed`. */
extern __thread __attribute__((tls_model("initial-exec"))) struct proflib_passage *volatile proflib_passage;
extern volatile bool proflib_passage_closed;

/* Returns false in a forked child, where `go` may have done any part of its work. */
bool proflib_passage_call(void (*go)(void *), void *argument);

/* For the child of a fork. A handler that interrupted a call will return to that call's caller. Returns false if
 * the thread is in a call and no such handler is found. */
bool proflib_passage_close(void);

#pragma GCC visibility pop
#endif
