/* Go keeps the symbols of an imported tool out of the dynamic table, where proflib.h looks. That header has
 * functions of the same names, hence a file apart. */
#include "ranges.h"

__attribute__((weak)) void proflib_range_push(const char *name);
__attribute__((weak)) void proflib_range_pop(void);

void (*const proflib_acc_linked_push)(const char *) = proflib_range_push;
void (*const proflib_acc_linked_pop)(void) = proflib_range_pop;
