/* A tool that uses the lookup extensions, and prints what they gave it. */
#include <acc_callback.h>
#include <proflib_lookup.h>
#include <stdatomic.h>
#include <stdio.h>

static proflib_subscribe_work_fn *subscribe;
static proflib_operation_fn *operation;
static proflib_flush_fn *flush;
static atomic_uint_fast64_t queued, reported, bytes;
static atomic_int kernels, untimed, entries;

static void on_work(const struct proflib_work *work) {
  reported += work->operation;
  bytes += work->bytes;
  kernels += work->kind == PROFLIB_WORK_KERNEL;
  untimed += work->source != PROFLIB_TIME_EMULATION || work->start <= 0 || work->end < work->start;
}

static void on_entry(void) {
  entries++;
  flush();
}

static void on_init(acc_callback_info *common, acc_event_info *info, acc_api_info *api) { subscribe(common->device_type, on_work); }

static void on_enqueue(acc_callback_info *common, acc_event_info *info, acc_api_info *api) { queued += operation(); }

static void on_launch(acc_callback_info *common, acc_event_info *info, acc_api_info *api) {
  const acc_launch_event_info *launch = &info->launch_event;
  printf("launch of %s: %zu dimension, %s\n", launch->kernel_name, launch->num_gangs_per_dim[0],
         launch->num_gangs_per_dim[1] == launch->num_gangs ? "agrees" : "differs");
}

static void on_shutdown(acc_callback_info *common, acc_event_info *info, acc_api_info *api) {
  printf("operations %s; %d kernels, %d untimed, %s bytes, %s\n", queued && queued == reported ? "match" : "differ", kernels, untimed,
         bytes ? "some" : "no", entries ? "entries seen" : "no entries");
}

void acc_register_library(acc_prof_reg reg, acc_prof_reg unreg, acc_prof_lookup_func lookup) {
  subscribe = (proflib_subscribe_work_fn *)lookup("proflib_subscribe_work");
  operation = (proflib_operation_fn *)lookup("proflib_operation");
  flush = lookup("proflib_flush");
  flush();
  ((proflib_on_entry_fn *)lookup("proflib_on_entry"))(on_entry);
  if (lookup("proflib_go_caller") || lookup("proflib_go_frame")) puts("offered the extensions of Go programs");

  reg(acc_ev_device_init_start, on_init, acc_reg);
  reg(acc_ev_enqueue_launch_start, on_enqueue, acc_reg);
  reg(acc_ev_enqueue_upload_start, on_enqueue, acc_reg);
  reg(acc_ev_enqueue_download_start, on_enqueue, acc_reg);
  reg(acc_ev_enqueue_launch_start, on_launch, acc_reg);
  reg(acc_ev_runtime_shutdown, on_shutdown, acc_reg);
}
