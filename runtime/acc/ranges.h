#ifndef PROFLIB_ACC_RANGES_H
#define PROFLIB_ACC_RANGES_H

#pragma GCC visibility push(hidden)

void proflib_acc_push(const char *name);
void proflib_acc_pop(void);

/* Those of a tool that is linked into the program, or NULL. */
extern void (*const proflib_acc_linked_push)(const char *name);
extern void (*const proflib_acc_linked_pop)(void);

#pragma GCC visibility pop
#endif
