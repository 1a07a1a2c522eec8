// Each rank runs one kernel more than the one before.
#include <mpi.h>

int main(int argc, char **argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int i = 0; i <= rank; i++) {
#pragma acc parallel // line: kernel
    {}
  }
  return MPI_Finalize();
}
