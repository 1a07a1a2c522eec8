// Scratch space is mapped and released at every step.
enum { N = 10000, STEPS = 10 };
static double a[N], scratch[N];

int main(void) {
#ifdef MENDED
#pragma acc data create(scratch)
#endif
#pragma acc data copy(a)
  for (int step = 0; step < STEPS; step++) {
#pragma acc parallel loop present(a) create(scratch) // at fault
    for (int i = 0; i < N; i++) {
      scratch[i] = a[i] + 1;
      a[i] = scratch[i];
    }
  }
  return a[9] != STEPS;
}
