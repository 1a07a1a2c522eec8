/* A forked child inherits locks without the threads that would release them. These have every child free the
 * locks that it would not need if it were not profiled. */
#ifndef PROFLIB_ORPHANS_H
#define PROFLIB_ORPHANS_H

#include "acc_callback.h"

#pragma GCC visibility push(hidden)

/* libgomp holds a lock through each event, and another through a device's start. Call this before registering, so
 * that its own callbacks come outermost. It does nothing for a wrapper's `reg`. */
void proflib_orphans_free_libgomp_locks(acc_prof_reg reg);

/* A fork waits a second at most for a device's start. Do so before taking a lock that the start's events need. */
void proflib_orphans_await_device_start(void);

/* Taking a stack needs the lock on the loader's list, which glibc leaves held. */
void proflib_orphans_free_loader_lock(void);

#pragma GCC visibility pop
#endif
