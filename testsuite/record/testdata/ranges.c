// Also built as C++.
#include <proflib.h>
#include <stdio.h>

int main(void) {
  proflib_range_pop(); // with none open
  proflib_range_push("solve"); // line: solve
  for (int step = 0; step < 2; step++) {
    char name[16];
    snprintf(name, sizeof name, "step %d", step);
    proflib_range_push(name);
#pragma acc parallel
    {}
    proflib_range_pop();
  }
  proflib_range_pop();
  puts("ok");
}
