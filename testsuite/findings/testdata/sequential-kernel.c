// The sizes are variables because GCC keeps constant ones in the offload image, which this build lacks.
#ifdef MENDED
volatile int gangs = 256;
#else
volatile int gangs = 1;
#endif
volatile int workers = 1;

enum { N = 10000, TERMS = 2000 };
static double a[N];

int main(void) {
  int g = gangs, w = workers;
#pragma acc parallel loop num_gangs(g) num_workers(w) copy(a) // at fault
  for (int i = 0; i < N; i++)
    for (int k = 0; k < TERMS; k++) a[i] = a[i] / 2 + 1;
  return a[9] != 2;
}
