/* A library that offloads from its constructor and destructor, and keeps data on the device between them. */
#include <stdio.h>

static int values[64];

int library_step(void) {
#pragma acc parallel loop present(values)
  for (int i = 0; i < 64; i++) values[i]++;
#pragma acc update self(values)
  return values[63];
}

__attribute__((constructor)) static void load(void) {
#pragma acc enter data copyin(values)
  printf("library loads %d\n", library_step());
}

__attribute__((destructor)) static void unload(void) {
  printf("library unloads %d\n", library_step());
#pragma acc exit data delete(values)
}
