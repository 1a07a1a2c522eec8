// Heat spreads over a plate from one hot edge.
//
//   gcc -O2 -g -fopenacc -foffload=disable -I../../include heat.c -o heat
//   proflib run --device emulated -- ./heat            both grids travel at every step
//   proflib run --device emulated -- ./heat resident   one data region keeps them on the device
#include <proflib.h>
#include <stdio.h>
#include <string.h>

enum { N = 512, STEPS = 50 };

static double plate[N][N], next[N][N];

static void relax(void) {
#pragma acc parallel loop collapse(2) copyin(plate) copyout(next)
  for (int y = 0; y < N; y++)
    for (int x = 0; x < N; x++) {
      int edge = y == 0 || x == 0 || y == N - 1 || x == N - 1;
      next[y][x] = edge ? plate[y][x] : (plate[y - 1][x] + plate[y + 1][x] + plate[y][x - 1] + plate[y][x + 1]) / 4;
    }
}

static void advance(void) {
#pragma acc parallel loop collapse(2) copyin(next) copyout(plate)
  for (int y = 0; y < N; y++)
    for (int x = 0; x < N; x++) plate[y][x] = next[y][x];
}

static double total_heat(void) {
  double sum = 0;
#pragma acc parallel loop collapse(2) copyin(plate) reduction(+ : sum)
  for (int y = 0; y < N; y++)
    for (int x = 0; x < N; x++) sum += plate[y][x];
  return sum;
}

int main(int argc, char **argv) {
  int resident = argc == 2 && strcmp(argv[1], "resident") == 0;
  if (argc > 1 && !resident) {
    fputs("usage: heat [resident]\n", stderr);
    return 2;
  }
  for (int x = 0; x < N; x++) plate[0][x] = 100;

#pragma acc data copyin(plate) create(next) if (resident)
  {
    proflib_range_push("solve");
    for (int step = 0; step < STEPS; step++) {
      relax();
      advance();
    }
    proflib_range_pop();

    proflib_range_push("measure");
    printf("heat after %d steps: %.1f\n", STEPS, total_heat());
    proflib_range_pop();
  }
  return 0;
}
