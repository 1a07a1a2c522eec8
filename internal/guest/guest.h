/* What the C code of a Go library needs to know before it calls Go. */
#ifndef PROFLIB_GUEST_H
#define PROFLIB_GUEST_H

#pragma GCC visibility push(hidden)

enum proflib_guest_state {
  PROFLIB_GUEST_READY,
  PROFLIB_GUEST_EARLY,   /* the library's constructors have not run */
  PROFLIB_GUEST_CRAMPED, /* Go was not started, for want of address space */
  PROFLIB_GUEST_FORKED,  /* Go's threads stayed in the parent */
};

/* Calling Go in any state but READY ends the process with a message and status 1, where it would have hung. */
extern enum proflib_guest_state proflib_guest_state;

/* Why Go cannot be called, and the way round it. */
const char *proflib_guest_obstacle(void);

/* The file name of this library, or of the executable. */
const char *proflib_guest_name(void);

#pragma GCC visibility pop
#endif
