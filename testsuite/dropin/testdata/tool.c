/* A tool that says when it is entered, and what it has seen at runtime_shutdown and at its own exit. */
#include <acc_callback.h>
#include <stdio.h>
#include <stdlib.h>

#ifndef NAME
#define NAME "tool"
#endif

static int constructs;

static void count(acc_callback_info *common, acc_event_info *info, acc_api_info *api) { constructs++; }

static void shut_down(acc_callback_info *common, acc_event_info *info, acc_api_info *api) {
  printf(NAME " saw %d constructs\n", constructs);
}

static void on_error(acc_callback_info *common, acc_event_info *info, acc_api_info *api) {
  printf(NAME " saw error %d\n", info->error_event.error_code);
}

static void at_exit(void) { puts(NAME " exits"); }

__attribute__((noinline)) void acc_register_library(acc_prof_reg reg, acc_prof_reg unreg, acc_prof_lookup_func lookup) {
  puts(NAME " entered");
  reg(acc_ev_compute_construct_start, count, acc_reg);
  reg(acc_ev_runtime_shutdown, shut_down, acc_reg);
  reg(acc_ev_error, on_error, acc_reg);
  atexit(at_exit);
}
