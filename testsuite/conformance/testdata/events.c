/* Events: which ones fire, in what order, and with what fields. */
#include <pthread.h>

#include "journal.h"

enum { N = 1 << 16 };
double field[N];

static int kernel_line;
static void kernel(void) {
  kernel_line = __LINE__ + 1;
#pragma acc parallel loop copy(field)
  for (int i = 0; i < N; i++) field[i] += 1;
}

CHECK(init, "`device_init` fires once, at first use") {
  start_journal();
  kernel();
  kernel();
  REQUIRE(count(acc_ev_device_init_start) == 1 && IN_ORDER(acc_ev_device_init_start, acc_ev_device_init_end));
}

CHECK(init_device, "`device_init` names the device") {
  start_journal();
  kernel();
  REQUIRE(first(acc_ev_device_init_start)->prof.device_type == acc_get_device_type());
}

CHECK(device_shutdown, "`acc_shutdown` fires `device_shutdown`") {
  start_journal_after_init();
  acc_shutdown(acc_get_device_type());
  REQUIRE(IN_ORDER(acc_ev_device_shutdown_start, acc_ev_device_shutdown_end));
}

static void exit_if_alone(acc_prof_info *prof, acc_event_info *info, acc_api_info *api) {
  _exit(count(acc_ev_runtime_shutdown) == 1 && count(acc_ev_device_shutdown_end) == 1 ? 0 : FAILED);
}

CHECK(runtime_shutdown, "`runtime_shutdown` fires at exit, after `device_shutdown`") {
  start_journal();
  acc_prof_register(acc_ev_runtime_shutdown, exit_if_alone, acc_reg);
  kernel();
  exit(FAILED);
}

CHECK(compute, "A compute construct fires its start and end") {
  start_journal();
  kernel();
  REQUIRE(count(acc_ev_compute_construct_start) == 1 && IN_ORDER(acc_ev_compute_construct_start, acc_ev_compute_construct_end));
  REQUIRE(first(acc_ev_compute_construct_start)->info.other_event.parent_construct == acc_construct_parallel);
}

CHECK(kernels, "`kernels` is told from `parallel`") {
  start_journal();
#pragma acc kernels copy(field)
  field[0] = 1;
  REQUIRE(first(acc_ev_compute_construct_start)->info.other_event.parent_construct == acc_construct_kernels);
}

CHECK(launch, "A launch lies inside its construct, with the kernel's name and geometry") {
  need_separate_memory();
  start_journal();
  volatile int gangs = 7;
#pragma acc parallel loop num_gangs(gangs) copy(field)
  for (int i = 0; i < N; i++) field[i] = i;
  REQUIRE(IN_ORDER(acc_ev_compute_construct_start, acc_ev_enqueue_launch_start, acc_ev_enqueue_launch_end, acc_ev_compute_construct_end));
  acc_launch_event_info *launch = &first(acc_ev_enqueue_launch_start)->info.launch_event;
  REQUIRE(*launch->kernel_name && launch->num_gangs == 7);
}

CHECK(if_false, "A construct with a false `if` names the host at its start and end") {
  start_journal();
  volatile int offload = 0;
#pragma acc parallel if(offload) copy(field)
  field[0] = 1;
  REQUIRE(first(acc_ev_compute_construct_start)->prof.device_type == acc_device_host);
  REQUIRE(first(acc_ev_compute_construct_end)->prof.device_type == acc_device_host);
}

CHECK(data, "A data construct fires `enter_data` and `exit_data`") {
  start_journal_after_init();
#pragma acc data copy(field)
  REQUIRE(count(acc_ev_enter_data_end) == 1 && count(acc_ev_exit_data_start) == 0);
  REQUIRE(IN_ORDER(acc_ev_enter_data_start, acc_ev_enter_data_end, acc_ev_exit_data_start, acc_ev_exit_data_end));
  REQUIRE(first(acc_ev_exit_data_start)->info.other_event.parent_construct == acc_construct_data);
}

CHECK(parents, "`enter data`, `update` and `exit data` each name their construct") {
  start_journal_after_init();
#pragma acc enter data create(field)
#pragma acc update device(field)
#pragma acc exit data delete(field)
  REQUIRE(first(acc_ev_enter_data_start)->info.other_event.parent_construct == acc_construct_enter_data);
  REQUIRE(first(acc_ev_update_start)->info.other_event.parent_construct == acc_construct_update);
  REQUIRE(first(acc_ev_exit_data_start)->info.other_event.parent_construct == acc_construct_exit_data);
}

CHECK(memory_order, "Memory events come as alloc, create, upload, download, delete, free") {
  need_separate_memory();
  start_journal_after_init();
#pragma acc data copy(field)
  ;
  REQUIRE(IN_ORDER(acc_ev_enter_data_start, acc_ev_alloc, acc_ev_create, acc_ev_enqueue_upload_start, acc_ev_enqueue_upload_end,
                   acc_ev_enter_data_end, acc_ev_exit_data_start, acc_ev_enqueue_download_start, acc_ev_enqueue_download_end,
                   acc_ev_delete, acc_ev_free, acc_ev_exit_data_end));
}

CHECK(copy_fields, "A copy has its bytes, both pointers and the variable's name") {
  need_separate_memory();
  acc_create(field, sizeof field);
  start_journal();
#pragma acc update self(field[8:100])
  acc_data_event_info *copy = &first(acc_ev_enqueue_download_start)->info.data_event;
  REQUIRE(copy->bytes == 100 * sizeof *field && copy->host_ptr == &field[8] && copy->device_ptr == acc_deviceptr(&field[8]));
  REQUIRE(strcmp(copy->var_name, "field") == 0 && !copy->implicit);
}

CHECK(present_is_quiet, "Present data fires no memory events") {
  need_separate_memory();
  acc_copyin(field, sizeof field);
  start_journal();
  kernel();
  REQUIRE(!count(acc_ev_create) && !count(acc_ev_enqueue_upload_start) && !count(acc_ev_enqueue_download_start));
}

CHECK(api_parent, "A routine's events name `runtime_api`") {
  need_separate_memory();
  start_journal_after_init();
  acc_copyin(field, sizeof field);
  REQUIRE(first(acc_ev_enqueue_upload_start)->info.data_event.parent_construct == acc_construct_runtime_api);
}

CHECK(async, "Events carry the `async` value") {
  start_journal();
#pragma acc parallel async(3) copy(field)
  field[0] = 1;
#pragma acc wait
  REQUIRE(first(acc_ev_compute_construct_start)->prof.async == 3 && first(acc_ev_compute_construct_end)->prof.async == 3);
}

CHECK(wait_events, "`wait` fires a pair for each queue in use") {
  need_separate_memory();
  acc_create(field, sizeof field);
  acc_update_device_async(field, 8, 1);
  acc_update_device_async(field + 1, 8, 2);
  start_journal();
#pragma acc wait
  REQUIRE(count(acc_ev_wait_start) == 2 && count(acc_ev_wait_end) == 2);
  acc_other_event_info *wait = &first(acc_ev_wait_start)->info.other_event;
  REQUIRE(wait->parent_construct == acc_construct_wait && !wait->implicit);
}

CHECK(location, "Events carry the file, line and function") {
  start_journal();
  kernel();
  acc_prof_info *prof = &first(acc_ev_compute_construct_start)->prof;
  REQUIRE(strstr(prof->src_file, "events.c") && prof->line_no == kernel_line && strcmp(prof->func_name, "kernel") == 0);
  REQUIRE(prof->func_line_no == kernel_line - 2 && prof->func_end_line_no >= kernel_line);
}

CHECK(end_location, "The end of a data construct has the line of its start") {
  start_journal_after_init();
#pragma acc data copy(field)
  field[0] = 1;
  REQUIRE(first(acc_ev_exit_data_start)->prof.line_no == __LINE__ - 2);
}

static void *offload_once(void *unused) {
#pragma acc parallel
  ;
  return unused;
}

CHECK(thread_ids, "Each thread has an id of its own") {
  start_journal();
  offload_once(NULL);
  int main_id = first(acc_ev_compute_construct_start)->prof.thread_id;
  entries = 0;
  pthread_t other;
  pthread_create(&other, NULL, offload_once, NULL);
  pthread_join(other, NULL);
  int other_id = first(acc_ev_compute_construct_start)->prof.thread_id;
  REQUIRE(main_id >= 0 && other_id >= 0 && main_id != other_id);
}

CHECK(valid_bytes, "`valid_bytes` covers each structure, and `version` is set") {
  start_journal();
  kernel();
  struct entry *start = first(acc_ev_compute_construct_start);
  REQUIRE(start->prof.valid_bytes == 72 && start->info.other_event.valid_bytes == 24 && start->api.valid_bytes == 40);
  REQUIRE(start->prof.version >= 201711 && start->info.event_type == acc_ev_compute_construct_start);
}

static void *at_start = &at_start, *at_end;
static void store(acc_prof_info *prof, acc_event_info *info, acc_api_info *api) {
  at_start = info->other_event.tool_info;
  info->other_event.tool_info = field;
}
static void fetch(acc_prof_info *prof, acc_event_info *info, acc_api_info *api) { at_end = info->other_event.tool_info; }

CHECK(tool_info, "`tool_info` is null at a start and comes back at its end") {
  acc_prof_register(acc_ev_compute_construct_start, store, acc_reg);
  acc_prof_register(acc_ev_compute_construct_end, fetch, acc_reg);
  kernel();
  kernel();
  REQUIRE(at_start == NULL && at_end == field);
}

/* GCC's header has no structure for errors. */
struct error_info {
  acc_other_event_info head;
  int code;
  const char *message;
};
enum { ERROR_NOT_PRESENT = 10, ERROR_SEEN = 42 };

static void exit_on_error(acc_prof_info *prof, acc_event_info *info, acc_api_info *api) {
  struct error_info *error = (struct error_info *)info;
  _exit(error->code == ERROR_NOT_PRESENT && *error->message && error->head.implicit ? ERROR_SEEN : FAILED);
}

static void use_absent_data(void) {
  need_separate_memory();
  acc_prof_register((acc_event_t)EV_ERROR, exit_on_error, acc_reg);
#pragma acc parallel present(field)
  field[0] = 1;
}

CHECK(error, "A mapping error fires `error`, with its code and a message") { require_exit(use_absent_data, ERROR_SEEN); }
