// Each short row gets a launch of its own.
enum { ROWS = 2000, N = 8 };
static double a[ROWS][N];

int main(void) {
#pragma acc data copy(a)
#ifdef MENDED
#pragma acc parallel loop collapse(2) present(a)
#endif
  for (int row = 0; row < ROWS; row++)
#ifndef MENDED
#pragma acc parallel loop present(a) // at fault
#endif
    for (int i = 0; i < N; i++) a[row][i] = row;
  return a[9][0] != 9;
}
