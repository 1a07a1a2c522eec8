// The array is uploaded before it is filled, and again after.
enum { N = 10000 };
static double a[N];

int main(void) {
#ifdef MENDED
#pragma acc enter data create(a)
#else
#pragma acc enter data copyin(a) // at fault
#endif
  for (int i = 0; i < N; i++) a[i] = i;
#pragma acc update device(a)
#pragma acc parallel loop present(a)
  for (int i = 0; i < N; i++) a[i] += 1;
#pragma acc exit data copyout(a)
  return a[9] != 10;
}
