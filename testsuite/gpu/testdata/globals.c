// Device variables, and the device's C library.
#include <stdio.h>

int table[4] = {1, 2, 3, 4};
#pragma acc declare copyin(table)

#pragma acc routine seq
__attribute__((noinline)) static int entry(int i) { return table[i]; }

int main(void) {
  table[1] = 20;
  table[2] = 30;
#pragma acc update device(table[2:1])
#pragma acc parallel num_gangs(1)
  {
    printf("device %d %d\n", entry(1), entry(2));
    table[3] = 40;
  }
#pragma acc update self(table[3:1])
  printf("host %d\n", table[3]);
}
