// Reaches one directive through 2^15 different stacks, twice: more shapes than the recorder's table holds.
__attribute__((noinline)) static void descend(int depth) {
  if (depth == 0) {
#pragma acc parallel
    {}
  } else {
    descend(depth - 1);
    descend(depth - 1);
  }
  __asm__ volatile("");
}

int main(void) {
  descend(15);
  descend(15);
}
