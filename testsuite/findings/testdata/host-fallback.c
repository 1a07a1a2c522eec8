// A threshold meant to keep small problems on the host keeps this one there too.
#ifdef MENDED
enum { THRESHOLD = 1000 };
#else
enum { THRESHOLD = 1000000 };
#endif

static double a[10000], b[10000];

int main(int argc, char **argv) {
  int n = 10000 / argc;
#pragma acc parallel loop copyout(a)
  for (int i = 0; i < 10000; i++) a[i] = i;
#pragma acc parallel loop copyout(b[0:n]) if(n > THRESHOLD) // at fault
  for (int i = 0; i < n; i++) b[i] = i;
  return a[9] != b[9];
}
