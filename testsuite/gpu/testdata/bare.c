// usage: bare OVERHEADS
// The rows of overheads.c on the CUDA driver alone: the floor for any runtime. It runs the PTX in the program
// OVERHEADS with GCC's geometry. Arguments are already on the device, and host memory is page-locked.
#define _GNU_SOURCE
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "cuda.h"

enum { SMALL = 4 << 10, MEDIUM = 1 << 20, LARGE = 256 << 20, ROUNDS = 4 };

struct kernel {
  cu_handle function;
  unsigned gangs;
  cu_address slots;
};

static struct kernel increment, sum, scale, increment_medium;
static cu_address small, medium, large, total;
static cu_handle module, stream;
static cu_byte *host;

static struct kernel prepare(const char *name, cu_address array) {
  struct kernel k;
  int blocks, threads;
  cu_address slots[] = {array, total};
  CU(cuModuleGetFunction, &k.function, module, name);
  CU(cuOccupancyMaxPotentialBlockSize, &blocks, &threads, k.function, NULL, 0, 32);
  k.gangs = 2 * blocks;
  CU(cuMemAlloc_v2, &k.slots, sizeof slots);
  CU(cuMemcpyHtoDAsync_v2, k.slots, (cu_byte *)slots, sizeof slots, 0);
  return k;
}

static void launch(struct kernel *k, cu_handle on) {
  CU(cuLaunchKernel, k->function, k->gangs, 1, 1, 32, 1, 1, 0, on, (void *[]){&k->slots}, NULL);
}

static void finish(void) { CU(cuStreamSynchronize, 0); }
static void sync_kernel(void) { launch(&increment, 0), finish(); }
static void async_kernel(void) { launch(&increment, stream); }
static void download_4k(void) { CU(cuMemcpyDtoH_v2, host, small, SMALL); }
static void download_256m(void) { CU(cuMemcpyDtoH_v2, host, large, LARGE); }
static void scale_256m(void) { launch(&scale, 0), finish(); }

static void reduction(void) {
  memset(host, 0, sizeof(double));
  CU(cuMemcpyHtoDAsync_v2, total, host, sizeof(double), 0);
  launch(&sum, 0);
  CU(cuMemcpyDtoH_v2, host, total, sizeof(double));
}

static void upload_256m(void) {
  CU(cuMemcpyHtoDAsync_v2, large, host, LARGE, 0);
  finish();
}

static void copy_1m_kernel(void) {
  CU(cuMemcpyHtoDAsync_v2, medium, host, MEDIUM, 0);
  launch(&increment_medium, 0);
  CU(cuMemcpyDtoH_v2, host, medium, MEDIUM);
}

static void enter_exit_1m(void) {
  cu_address block;
  CU(cuMemAlloc_v2, &block, MEDIUM);
  CU(cuMemFree_v2, block);
}

static void row(const char *name, void (*op)(void), int reps) {
  double best = 1e30;
  for (int round = 0; round < ROUNDS; round++) {
    struct timespec from, to;
    clock_gettime(CLOCK_MONOTONIC, &from);
    for (int i = 0; i < reps; i++) op();
    finish();
    clock_gettime(CLOCK_MONOTONIC, &to);
    double each = ((to.tv_sec - from.tv_sec) * 1e6 + (to.tv_nsec - from.tv_nsec) / 1e3) / reps;
    if (round > 0 && each < best) best = each;
  }
  printf("%-16s %10.2f\n", name, best);
}
#define ROW(op, reps) row(#op, op, reps)

static const char *ptx_in(const char *program) {
  static const char start[] = "// BEGIN PREAMBLE";
  int file = open(program, O_RDONLY);
  CHECK(file >= 0);
  size_t size = lseek(file, 0, SEEK_END);
  const char *ptx = memmem(mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0), size, start, strlen(start));
  CHECK(ptx);
  return ptx;
}

int main(int argc, char **argv) {
  if (argc != 2) return fputs("usage: bare OVERHEADS\n", stderr), 2;
  cu_handle context;
  CU(cuInit, 0);
  CU(cuDevicePrimaryCtxRetain, &context, 0);
  CU(cuCtxSetCurrent, context);
  CU(cuModuleLoadData, &module, ptx_in(argv[1]));
  CU(cuStreamCreate, &stream, 0);
  CU(cuMemHostAlloc, (void **)&host, LARGE, 0);
  CU(cuMemAlloc_v2, &small, SMALL);
  CU(cuMemAlloc_v2, &medium, MEDIUM);
  CU(cuMemAlloc_v2, &large, LARGE);
  CU(cuMemAlloc_v2, &total, sizeof(double));
  for (size_t i = 0; i < LARGE / sizeof(float); i++) ((float *)host)[i] = i % 1021;
  CU(cuMemcpyHtoDAsync_v2, small, host, SMALL, 0);
  increment = prepare("sync_kernel$_omp_fn$0", small);
  sum = prepare("reduction$_omp_fn$0", small);
  scale = prepare("scale_256m$_omp_fn$0", large);
  increment_medium = prepare("copy_1m_kernel$_omp_fn$0", medium);

  ROW(sync_kernel, 1000);
  ROW(async_kernel, 1000);
  ROW(reduction, 1000);
  ROW(download_4k, 1000);
  ROW(upload_256m, 2);
  ROW(download_256m, 2);
  ROW(scale_256m, 10);
  ROW(copy_1m_kernel, 200);
  ROW(enter_exit_1m, 200);
}
