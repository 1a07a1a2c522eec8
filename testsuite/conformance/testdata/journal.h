/* A tool that keeps every event, for checks to look through. */
#ifndef JOURNAL_H
#define JOURNAL_H

#include <acc_prof.h>

#include "check.h"

enum { EV_ERROR = 100, MAX_ENTRIES = 4096 };

static struct entry {
  acc_prof_info prof;
  acc_event_info info;
  acc_api_info api;
} journal[MAX_ENTRIES];
static int entries;

static const char *copied(const char *text) { return text ? strdup(text) : ""; }

static int is_data_event(int type) {
  return (type >= acc_ev_create && type <= acc_ev_free) || (type >= acc_ev_enqueue_upload_start && type <= acc_ev_enqueue_download_end);
}

static void write_entry(acc_prof_info *prof, acc_event_info *info, acc_api_info *api) {
  struct entry *entry = &journal[__atomic_fetch_add(&entries, 1, __ATOMIC_RELAXED) % MAX_ENTRIES];
  int type = prof->event_type;
  entry->prof = *prof;
  entry->api = *api;
  size_t valid = info->other_event.valid_bytes;
  memcpy(&entry->info, info, valid < sizeof entry->info ? valid : sizeof entry->info);
  entry->prof.src_file = copied(prof->src_file);
  entry->prof.func_name = copied(prof->func_name);
  if (is_data_event(type)) entry->info.data_event.var_name = copied(info->data_event.var_name);
  if (type == acc_ev_enqueue_launch_start) entry->info.launch_event.kernel_name = copied(info->launch_event.kernel_name);
}

static inline void start_journal(void) {
  for (int type = acc_ev_device_init_start; type <= acc_ev_wait_end; type++) acc_prof_register((acc_event_t)type, write_entry, acc_reg);
}

/* Leaves the device's start out. */
static inline void start_journal_after_init(void) {
  acc_init(acc_get_device_type());
  start_journal();
}

static inline int count(int type) {
  int found = 0;
  for (int i = 0; i < entries; i++) found += (int)journal[i].prof.event_type == type;
  return found;
}

/* The first entry of a type; there must be one. */
static inline struct entry *first(int type) {
  for (int i = 0; i < entries; i++)
    if ((int)journal[i].prof.event_type == type) return &journal[i];
  fprintf(stderr, "no event %d\n", type);
  _exit(FAILED);
}

/* Whether these types came in this order, with any others between them. */
#define IN_ORDER(...) in_order((const int[]){__VA_ARGS__, acc_ev_none})
static inline int in_order(const int *types) {
  for (int i = 0; i < entries && *types; i++) types += (int)journal[i].prof.event_type == *types;
  return !*types;
}

#endif
