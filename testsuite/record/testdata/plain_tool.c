// The tool that one would write first, to compare the recorder with.
#include <acc_prof.h>
#include <execinfo.h>
#include <stdio.h>
#include <time.h>

static FILE *log_file;

static void log_event(acc_prof_info *prof, acc_event_info *event, acc_api_info *api) {
  struct {
    struct timespec time;
    int type, depth;
    void *stack[13];
  } record = {.type = prof->event_type};
  clock_gettime(CLOCK_MONOTONIC, &record.time);
  record.depth = backtrace(record.stack, sizeof record.stack / sizeof *record.stack);
  fwrite(&record, sizeof record, 1, log_file);
}

void acc_register_library(acc_prof_reg reg, acc_prof_reg unreg, acc_prof_lookup_func lookup) {
  log_file = fopen("plain.log", "w");
  for (int type = acc_ev_none + 1; type < acc_ev_last; type++) reg(type, log_event, acc_reg);
}
