// usage: ranges NAME
// Runs its directives inside a range of that name.
#include <proflib.h>

static double grid[1 << 16];

static void relax(void) {
#pragma acc parallel loop copy(grid)
  for (int i = 0; i < 1 << 16; i++) grid[i] += 1;
}

int main(int argc, char **argv) {
  proflib_range_push(argv[argc - 1]);
  for (int step = 0; step < 3; step++) {
    proflib_range_push("step");
    relax();
    proflib_range_pop();
  }
  proflib_range_pop();
  return grid[0] != 3;
}
