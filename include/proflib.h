/* Named ranges for C and C++. There is nothing to link (but -ldl before glibc 2.34), and the calls do nothing
 * unless the program is being profiled.
 *
 *   proflib_range_push("solve");
 *   ...
 *   proflib_range_pop();
 *
 * Ranges nest, and belong to the calling thread. The name is copied. */
#ifndef PROFLIB_H
#define PROFLIB_H

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

/* Looks for a function in the libraries of ACC_PROFLIB that are loaded, then in the program. */
static inline void *proflib_find_in_tools_(const char *function) {
  const char *list = getenv("ACC_PROFLIB");
  void *found = NULL, *library;
  while (list && *list && !found) {
    char path[4096];
    size_t length;
    list += strspn(list, "; \t");
    length = strcspn(list, ";");
    if (length > 0 && length < sizeof path) {
      size_t end = length;
      while (list[end - 1] == ' ' || list[end - 1] == '\t') end--;
      memcpy(path, list, end);
      path[end] = '\0';
      if ((library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD)) != NULL) found = dlsym(library, function);
    }
    list += length;
  }
  if (!found && (library = dlopen(NULL, RTLD_LAZY)) != NULL) found = dlsym(library, function);
  dlerror();
  return found;
}

/* `*cache` points at itself once the function is known to be missing. */
static inline void *proflib_cached_(void **cache, const char *function) {
  void *found = __atomic_load_n(cache, __ATOMIC_RELAXED);
  if (!found) {
    found = proflib_find_in_tools_(function);
    __atomic_store_n(cache, found ? found : (void *)cache, __ATOMIC_RELAXED);
  }
  return found == (void *)cache ? NULL : found;
}

static inline __attribute__((always_inline)) void proflib_range_push(const char *name) {
  static void *cache;
  void *found = proflib_cached_(&cache, "proflib_range_push");
  void (*push)(const char *);
  memcpy(&push, &found, sizeof push);
  if (found) push(name);
  __asm__ volatile(""); /* a tail call would hide the caller's line */
}

static inline void proflib_range_pop(void) {
  static void *cache;
  void *found = proflib_cached_(&cache, "proflib_range_pop");
  void (*pop)(void);
  memcpy(&pop, &found, sizeof pop);
  if (found) pop();
}

#endif
