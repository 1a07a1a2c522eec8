/* A forked child inherits locks without the threads that would release them. These have every child free the
 * locks that it would not need if it were not profiled. */
#ifndef PROFLIB_ORPHANS_H
#define PROFLIB_ORPHANS_H

#include "acc_callback.h"

#pragma GCC visibility push(hidden)

/* Once it has a tool, libgomp fires each event under one lock. Does nothing for a wrapper's `reg`. */
void proflib_orphans_free_libgomp_lock(acc_prof_reg reg);

/* Taking a stack needs the lock on the loader's list, which glibc leaves held. */
void proflib_orphans_free_loader_lock(void);

#pragma GCC visibility pop
#endif
