// What programs get from libgomp without asking, and so must get from any runtime that replaces it.
#include <openacc.h>
#include <pthread.h>

#include "check.h"

enum { N = 1 << 19, THREADS = 8 };

// Slow enough that the host runs ahead.
static void add(int *a, int amount, int queue) {
#pragma acc parallel loop present(a[0:N]) async(queue) num_gangs(4)
  for (int i = 0; i < N; i++) a[i] += amount;
}

static void expect(const int *a, int value) {
  for (int i = 0; i < N; i++) CHECK(a[i] == value);
}

static void synchronous_work_follows_every_queue(int *a) {
#pragma acc data copy(a[0:N])
  for (int k = 1; k <= 10; k++) add(a, k, 1);
  expect(a, 55);
}

static void an_upload_has_read_its_source(int *a) {
#pragma acc data create(a[0:N])
  {
    add(a, 0, 1);
#pragma acc update device(a[0:N]) async(1)
    for (int i = 0; i < N; i++) a[i] = -1;
#pragma acc update self(a[0:N])
  }
  expect(a, 0);
}

static void a_queue_uploads_what_it_downloaded(int *a) {
  for (int k = 0; k < 5; k++) {
#pragma acc parallel loop copy(a[0:N]) async(2)
    for (int i = 0; i < N; i++) a[i]++;
  }
#pragma acc wait(2)
  expect(a, 5);
}

static void freed_memory_is_not_shared_with_running_work(int *a) {
  int *doomed = calloc(N, sizeof *doomed);
#pragma acc enter data copyin(doomed[0:N])
  for (int k = 0; k < 10; k++) add(doomed, 1, 1);
#pragma acc exit data delete(doomed[0:N])
#pragma acc enter data copyin(a[0:N]) async(2)
#pragma acc wait
#pragma acc exit data copyout(a[0:N])
  expect(a, 0);
  free(doomed);
}

static void a_queue_waits_for_another(int *a) {
#pragma acc data copy(a[0:N])
  {
    for (int k = 0; k < 10; k++) add(a, 1, 1);
#pragma acc parallel loop present(a[0:N]) wait(1) async(2)
    for (int i = 0; i < N; i++) a[i] *= 3;
#pragma acc wait(2)
  }
  expect(a, 30);
}

static void *offload(void *number) {
  int *a = calloc(N, sizeof *a), queue = (long)number % 2 ? acc_async_sync : (long)number;
  for (int k = 0; k < 5; k++) {
#pragma acc data copy(a[0:N])
    add(a, (long)number, queue);
  }
  expect(a, 5 * (long)number);
  free(a);
  return NULL;
}

int main(void) {
  void (*cases[])(int *) = {synchronous_work_follows_every_queue, an_upload_has_read_its_source, a_queue_uploads_what_it_downloaded,
                            freed_memory_is_not_shared_with_running_work, a_queue_waits_for_another};
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) cases[i](calloc(N, sizeof(int)));

  pthread_t threads[THREADS];
  for (long i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, offload, (void *)i);
  for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
  puts("ok");
}
