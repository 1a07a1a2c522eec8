// Data semantics in C++.
#include <numeric>
#include <vector>

#include "check.h"

enum { N = 100 };

template <typename T> static T sum_on_device(const std::vector<T> &values) {
  const T *data = values.data();
  int count = values.size();
  T sum = 0;
#pragma acc parallel loop copyin(data[0:count]) reduction(+:sum)
  for (int i = 0; i < count; i++) sum += data[i];
  return sum;
}

CHECK(templates, "A template offloads the contents of a `std::vector`") {
  REQUIRE(sum_on_device(std::vector<int>(N, 2)) == 2 * N && sum_on_device(std::vector<double>(N, 0.5)) == N / 2);
}

static void add_one(int (&array)[N], int &calls) {
#pragma acc serial copy(array, calls)
  {
    for (int i = 0; i < N; i++) array[i]++;
    calls++;
  }
}

CHECK(references, "References in clauses stand for what they refer to") {
  int array[N] = {}, calls = 0;
  add_one(array, calls);
  REQUIRE(std::accumulate(array, array + N, 0) == N && calls == 1);
}

struct Mirrored {
  int *values = new int[N]();

  Mirrored() {
    acc_copyin(this, sizeof *this);
    acc_copyin(values, N * sizeof *values);
    acc_attach(reinterpret_cast<void **>(&values));
  }
  ~Mirrored() {
    acc_detach(reinterpret_cast<void **>(&values));
    acc_delete(values, N * sizeof *values);
    acc_delete(this, sizeof *this);
    delete[] values;
  }
  int fill(int value) {
    Mirrored *self = this;
#pragma acc parallel loop present(self[0:1])
    for (int i = 0; i < N; i++) self->values[i] = value;
    acc_update_self(values, N * sizeof *values);
    return values[N - 1];
  }
};

CHECK(object, "An object keeps a deep copy of itself on the device") { REQUIRE(Mirrored().fill(3) == 3); }

CHECK(unwinding, "A destructor unmaps while an exception passes") {
  need_separate_memory();
  int *values = nullptr;
  try {
    Mirrored mirrored;
    values = mirrored.values;
    throw 0;
  } catch (int) {
  }
  REQUIRE(acc_deviceptr(values) == nullptr);
}

CHECK(static_destructor, "A static object's destructor can offload") {
  static struct Last {
    ~Last() { _exit(sum_on_device(std::vector<int>(N, 1)) == N ? 0 : FAILED); }
  } last;
  exit(FAILED);
}
