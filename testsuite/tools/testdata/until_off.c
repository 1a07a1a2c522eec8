// A C tool, linked in, beside the Go one: runs constructs until its callback stops, turns events on, and does so again.
#include <unistd.h>

#include "acc_callback.h"

static volatile int calls;
static void count(acc_prof_info *prof, acc_event_info *info, acc_api_info *api) { calls++; }

static int fires(void) {
  int before = calls;
#pragma acc parallel
  ;
  return calls > before;
}

int main(void) {
  acc_prof_register(acc_ev_compute_construct_start, count, acc_reg);
  while (fires()) usleep(1000);
  acc_prof_register(acc_ev_none, NULL, acc_toggle);
  acc_prof_register(acc_ev_none, NULL, acc_toggle_per_thread);
  while (fires()) usleep(1000);
  return 0;
}
