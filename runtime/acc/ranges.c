/* The tools of a process share one engine, so a range goes to one of them only. */
#include "ranges.h"

#include "proflib.h"

static int goes_to_linked_tool(void) {
  static void *cache;
  return proflib_acc_linked_push && !proflib_cached_(&cache, "proflib_range_push");
}

void proflib_acc_push(const char *name) {
  if (goes_to_linked_tool()) proflib_acc_linked_push(name);
  else proflib_range_push(name);
}

void proflib_acc_pop(void) {
  if (goes_to_linked_tool()) proflib_acc_linked_pop();
  else proflib_range_pop();
}
