/* usage: calls SCENARIO
 * Calls that GCC 12 does not make or declare, and some that change how the next one is served. */
#define _GNU_SOURCE
#include <acc_callback.h>
#include <fenv.h>
#include <proflib_lookup.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

void GOACC_enter_exit_data(int, size_t, void **, size_t *, uint16_t *, int, int, ...);
void GOACC_parallel(int, void (*)(void *), size_t, void **, size_t *, uint16_t *, int, int, int, int, int, ...);
void GOACC_parallel_keyed(int, void (*)(void *), size_t, void **, size_t *, uint16_t *, ...);
__attribute__((weak)) void acc_memcpy_device(void *, void *, size_t);

static int value = 1;
static void *addresses[] = {&value};
static size_t sizes[] = {sizeof value};
#define ONE_MAP(kind) 1, addresses, sizes, (uint16_t[]){kind}

static void add_one(void *slots) { ++**(int **)slots; }

static void old_and_new(void) {
  GOACC_enter_exit_data(-1, ONE_MAP(0x01), acc_async_sync, 0);
  GOACC_parallel(-1, add_one, ONE_MAP(0x03), 1, 1, 1, acc_async_sync, 0);
  printf("GCC 5's launch runs on the host: %d\n", value);
  GOACC_parallel_keyed(-3, add_one, ONE_MAP(0x03), 0);
  printf("so does self: %d\n", value);
  GOACC_parallel_keyed(-1, add_one, ONE_MAP(0x63), 0x2000ffff, 70000, 0x30000002, 1, 2, 0);
  GOACC_enter_exit_data(-1, ONE_MAP(0x02), acc_async_sync, 1, 70000);
  printf("the device's copy: %d, present %d\n", value, acc_is_present(&value, sizeof value));

  int *device = acc_malloc(2 * sizeof value), copied;
  acc_memcpy_to_device(device, &value, sizeof value);
  acc_memcpy_device(device + 1, device, sizeof value);
  acc_memcpy_from_device(&copied, device + 1, sizeof value);
  printf("copied on the device: %d\n", copied);
}

static void unknown_kind(void) { GOACC_parallel_keyed(-1, add_one, ONE_MAP(0x7f), 0); }
static void unknown_tag(void) { GOACC_parallel_keyed(-1, add_one, ONE_MAP(0x03), 0x70000000, 0); }
static void null_copy(void) { acc_memcpy_to_device(acc_malloc(4), NULL, 4); }

static int shares_memory(void) {
  int flag[1] = {0};
#pragma acc parallel copyin(flag)
  flag[0] = 1;
  return *(volatile int *)flag;
}

static void announce(acc_callback_info *common, acc_event_info *info, acc_api_info *api) { puts("event"); }

static void leave_host(void) {
  printf("%d", shares_memory() + shares_memory());
  acc_set_device_type((acc_device_t)PROFLIB_DEVICE_EMULATED);
  printf(" %d", shares_memory());
  acc_set_device_type(acc_device_host);
  printf(" %d\n", shares_memory() + shares_memory());
  acc_prof_register(acc_ev_compute_construct_start, announce, acc_reg);
  shares_memory();
}

static void rounding(void) {
  fesetround(FE_UPWARD);
  volatile float one = 1, tiny = 1e-20;
  float sum[1], a = one, b = tiny;
#pragma acc parallel copyout(sum)
  sum[0] = a + b;
  printf("in the kernel %d, after it %d\n", sum[0] > 1, one + tiny > 1);
}

static void cuda(void) {
  printf("unused queue %d, ", acc_get_cuda_stream(1) != NULL);
  acc_copyin_async(&value, sizeof value, 1);
  void *stream = acc_get_cuda_stream(1);
  printf("used queue %d, set %d, ", stream != NULL, acc_set_cuda_stream(2, stream));
  printf("device %d, context %d\n", acc_get_current_cuda_device() != NULL, acc_get_current_cuda_context() != NULL);
}

#define SCENARIO(name) \
  if (strcmp(argv[1], #name) == 0) return name(), 0

int main(int argc, char **argv) {
  SCENARIO(old_and_new);
  SCENARIO(unknown_kind);
  SCENARIO(unknown_tag);
  SCENARIO(null_copy);
  SCENARIO(leave_host);
  SCENARIO(rounding);
  SCENARIO(cuda);
  return 2;
}
