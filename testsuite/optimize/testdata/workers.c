// One nest, with its workers left to the runtime and compiled in.
void open_workers(int n, double *a) {
#pragma acc parallel loop gang worker present(a[0:n * n])
  for (int j = 0; j < n; j++)
#pragma acc loop vector
    for (int i = 0; i < n; i++) a[j * n + i]++;
}

void full_block(int n, double *a) {
#pragma acc parallel loop gang worker num_workers(32) present(a[0:n * n])
  for (int j = 0; j < n; j++)
#pragma acc loop vector
    for (int i = 0; i < n; i++) a[j * n + i]++;
}

#ifdef DECLARE
int declared;
#pragma acc declare create(declared)
#endif

int main(void) {
  double a[1] = {0};
#pragma acc data copy(a)
  open_workers(1, a);
}
