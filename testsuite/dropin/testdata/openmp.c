/* OpenMP code. As a program of its own, it has an unrelated function with the name of a tool's entry point. */
#include <omp.h>
#include <stdio.h>

int on_openmp_threads(int (*work)(void)) {
  int total = 0;
#pragma omp parallel num_threads(4) reduction(+:total)
  total += work();
#pragma omp target map(tofrom:total)
  total += 100;
  return total;
}

#ifdef ALONE
void acc_register_library(void) { puts("the unrelated function was called"); }

int main(void) { printf("%d\n", on_openmp_threads(omp_get_num_threads)); }
#endif
