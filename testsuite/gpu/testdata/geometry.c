// Kernels that leave different sizes to the runtime.
#include <stdio.h>

enum { N = 1024 };

int main(int argc, char **) {
  int a[N] = {0};
#pragma acc data copy(a)
  {
#pragma acc parallel loop
    for (int i = 0; i < N; i++) a[i]++;
#pragma acc parallel loop gang worker vector
    for (int i = 0; i < N; i++) a[i]++;
#pragma acc parallel loop gang worker vector vector_length(64)
    for (int i = 0; i < N; i++) a[i]++;
#pragma acc parallel loop gang worker vector num_workers(4 * argc)
    for (int i = 0; i < N; i++) a[i]++;
#pragma acc parallel loop gang vector num_gangs(7 * argc) vector_length(128)
    for (int i = 0; i < N; i++) a[i]++;
  }
  puts(a[0] == 5 && a[N - 1] == 5 ? "ok" : "WRONG");
}
