#ifndef PROFLIB_MODULE_H
#define PROFLIB_MODULE_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

/* A loaded executable or library. */
struct proflib_module {
  uint64_t bias, start, end;
  char build_id[2 * 64 + 1]; /* in hex; empty if it has none */
  char path[PATH_MAX];
};

__attribute__((visibility("hidden"))) bool proflib_find_module(uintptr_t address, struct proflib_module *module);

#endif
