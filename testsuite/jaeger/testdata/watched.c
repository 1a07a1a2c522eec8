// Runs a kernel, then stays inside its range and data region until its input ends.
#include <stdio.h>

#include "proflib.h"

int main(void) {
  int cell = 0;
  proflib_range_push("solve");
#pragma acc data copy(cell)
  {
#pragma acc parallel present(cell)
    cell++;
    while (getchar() != EOF) {
    }
  }
  proflib_range_pop();
  return cell != 1;
}
