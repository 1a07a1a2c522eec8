// The host array is freed while it is still mapped.
#include <stdlib.h>

enum { N = 10000 };

int main(void) {
  double *a = malloc(N * sizeof *a);
#pragma acc enter data create(a[0:N]) // at fault
#pragma acc parallel loop present(a[0:N])
  for (int i = 0; i < N; i++) a[i] = i;
#pragma acc update self(a[0:N])
  int wrong = a[9] != 9;
#ifdef MENDED
#pragma acc exit data delete(a[0:N])
#endif
  free(a);
  return wrong;
}
