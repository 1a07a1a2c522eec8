// usage: interop first|second
// Shares a context and streams with code that calls CUDA itself, before or after OpenACC has started.
#include <openacc.h>
#include <string.h>

#include "cuda.h"

enum { N = 1 << 22, NON_BLOCKING = 1 };

static cu_handle primary_context(void) {
  cu_handle context;
  CU(cuInit, 0);
  CU(cuDevicePrimaryCtxRetain, &context, 0);
  return context;
}

static void increment(int *a, int queue) {
#pragma acc parallel loop present(a[0:N]) async(queue)
  for (int i = 0; i < N; i++) a[i]++;
}

int main(int argc, char **argv) {
  CHECK(argc == 2);
  if (!strcmp(argv[1], "first")) CU(cuCtxSetCurrent, primary_context());
  acc_init(acc_device_nvidia);
  cu_handle current, own;
  CU(cuCtxGetCurrent, &current);
  CHECK(current == primary_context() && current == (cu_handle)acc_get_current_cuda_context());
  CHECK(*(int *)acc_get_current_cuda_device() == 0);

  int *a = calloc(N, sizeof *a), *seen;
  CU(cuMemHostAlloc, (void **)&seen, N * sizeof *a, 0);
  cu_address on_device = (cu_address)acc_copyin(a, N * sizeof *a);

  // CUDA's work goes after the queue's, and a wait covers it.
  CHECK(!acc_get_cuda_stream(1));
  increment(a, 1);
  CU(cuMemcpyDtoHAsync_v2, (cu_byte *)seen, on_device, N * sizeof *a, (cu_handle)acc_get_cuda_stream(1));
  acc_wait(1);
  CHECK(seen[N - 1] == 1);
  increment(a, 1);
  acc_wait(1);
  CU(cuMemcpyDtoHAsync_v2, (cu_byte *)seen, on_device, N * sizeof *a, (cu_handle)acc_get_cuda_stream(1));
  acc_wait_all();
  CHECK(seen[N - 1] == 2);

  // A queue moves to the program's stream.
  CU(cuStreamCreate, &own, NON_BLOCKING);
  increment(a, 1);
  CHECK(acc_set_cuda_stream(1, (void *)own) == 1 && acc_get_cuda_stream(1) == (void *)own);
  increment(a, 1);
  CU(cuMemcpyDtoHAsync_v2, (cu_byte *)seen, on_device, N * sizeof *a, own);
  acc_wait_all();
  CHECK(seen[0] == 4 && seen[N - 1] == 4);

  // The program may finish with a stream by itself.
  cu_handle brief;
  CU(cuStreamCreate, &brief, NON_BLOCKING);
  CHECK(acc_set_cuda_stream(2, (void *)brief) == 1);
  increment(a, 2);
  CU(cuStreamSynchronize, brief);
  CU(cuStreamDestroy_v2, brief);
  acc_copyout(a, N * sizeof *a);
  CHECK(a[N - 1] == 5);

  // What is the program's outlives OpenACC.
  acc_shutdown(acc_device_nvidia);
  CU(cuStreamSynchronize, own);
  CHECK(seen[0] == 4);
  puts("ok");
}
