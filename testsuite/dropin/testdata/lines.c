/* A tool that prints where each launch comes from. */
#include <acc_callback.h>
#include <stdio.h>

static void on_launch(acc_callback_info *common, acc_event_info *info, acc_api_info *api) {
  printf("line %d launches %s\n", common->line_no, info->launch_event.kernel_name);
}

void acc_register_library(acc_prof_reg reg, acc_prof_reg unreg, acc_prof_lookup_func lookup) {
  reg(acc_ev_enqueue_launch_start, on_launch, acc_reg);
}
