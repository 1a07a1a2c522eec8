/* Finds a library's variable that has no symbol, by watching a call write it. */
#ifndef PROFLIB_FIRSTWRITE_H
#define PROFLIB_FIRSTWRITE_H

#include "module.h"

/* Stores the first address in `pages` that `call` writes, if any. The call is made in a copy of this process, which
 * ends at that write, so `found` has to lie in shared memory. Only for a process that has one thread.
 * False if there could be no copy. */
__attribute__((visibility("hidden"))) bool proflib_find_first_write(struct proflib_pages pages, void (*call)(void), void *_Atomic *found);

#endif
