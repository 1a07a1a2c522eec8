// Rank 2 has three times the work of the others. The work is sleep, so that it takes as long on a busy machine.
#include <mpi.h>
#include <unistd.h>

#pragma acc routine(usleep) seq

int main(int argc, char **argv) {
  int rank, pieces = 10;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
#ifndef MENDED
  if (rank == 2) pieces *= 3;
#endif
#pragma acc parallel loop // at fault
  for (int i = 0; i < pieces; i++) usleep(100000);
  return MPI_Finalize();
}
