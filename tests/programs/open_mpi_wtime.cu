// Wrong: MPI_Barrier waits for the other ranks, not for the GPU.
#include <mpi.h>

#include <cstdio>

__global__ void advance(double2* position, double dt) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const double2 p = position[i];
  position[i] = make_double2(p.x + dt * p.y, p.y - dt * p.x);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);

  const int particles = 1 << 24;
  double2* position;
  cudaMalloc(&position, particles * sizeof(double2));
  cudaMemset(position, 0x3f, particles * sizeof(double2));
  advance<<<particles / 256, 256>>>(position, 0.01);
  cudaDeviceSynchronize();

  const double start = MPI_Wtime();
  for (int step = 0; step < 50; ++step) advance<<<particles / 256, 256>>>(position, 0.01);
  MPI_Barrier(MPI_COMM_WORLD);
  const double elapsed = MPI_Wtime() - start;

  std::printf("rank %d: solve took %.6f sec\n", rank, elapsed);
  const bool failed = cudaDeviceSynchronize() != cudaSuccess;
  MPI_Finalize();
  return failed;
}
