/* Shared by the files of this package alone. */
#ifndef PROFLIB_GUEST_INNER_H
#define PROFLIB_GUEST_INNER_H

#define HIDDEN __attribute__((visibility("hidden")))
#define PROFLIB_THREAD_LOCAL static __thread __attribute__((tls_model("initial-exec")))

#pragma GCC visibility push(hidden)

/* signals.c */
void proflib_guest_save_handlers(void);
void proflib_guest_restore_handlers(void);
void proflib_guest_share_handlers(void);
void proflib_guest_keep_mask(void);
void proflib_guest_give_signal_stack(void);
void proflib_guest_move_handlers_to_signal_stack(void);

/* fork.c */
void proflib_guest_watch_forks(void);

/* reaper.c */
void proflib_guest_watch_main_thread(void);
/* Counts the live threads that are not ours; -1 if that cannot be known. */
int proflib_guest_program_threads(void);

/* descriptors.c */
void proflib_guest_save_file_limit(void);
void proflib_guest_restore_file_limit(void);
/* Duplicates a descriptor beyond the program's range, or returns -1. */
int proflib_guest_copy_descriptor(int descriptor);

#pragma GCC visibility pop
#endif
