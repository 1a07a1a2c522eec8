// The least that a profiler on CUPTI can do: turn kernel and copy records on, and drop them.
#include <cupti.h>
#include <stdlib.h>

enum { BUFFER_SIZE = 256 << 10 };

static void request(uint8_t **buffer, size_t *size, size_t *max_records) {
  *buffer = calloc(1, *size = BUFFER_SIZE);
  *max_records = 0;
}

static void drop(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size, size_t used) { free(buffer); }

void acc_register_library(void *reg, void *unreg, void *lookup) {
  if (cuptiActivityRegisterCallbacks(request, drop) || cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) ||
      cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMCPY))
    abort();
}
