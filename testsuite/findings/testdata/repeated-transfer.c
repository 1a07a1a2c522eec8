// The array crosses to the device and back at every step.
enum { N = 10000, STEPS = 10 };
static double a[N];

int main(void) {
#ifdef MENDED
#pragma acc data copy(a)
#endif
  for (int step = 0; step < STEPS; step++) {
#pragma acc parallel loop copy(a) // at fault
    for (int i = 0; i < N; i++) a[i] += 1;
  }
  return a[9] != STEPS;
}
