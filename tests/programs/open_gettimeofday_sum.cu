/* Wrong: each step is timed around its launch, and the wait comes after the second read.
   The sum over the loop holds only the cost of queueing. */
#include <stdio.h>
#include <sys/time.h>

#define CELLS (1 << 24)
#define STEPS 40

__global__ void decay(double2* field, double rate) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  double2 cell = field[i];
  field[i] = make_double2(cell.x * rate, cell.y * rate);
}

int main(void) {
  double2* field;
  struct timeval before, after;
  long total_usec = 0;

  cudaMalloc((void**)&field, CELLS * sizeof(double2));
  cudaMemset(field, 0x3f, CELLS * sizeof(double2));
  decay<<<CELLS / 256, 256>>>(field, 0.99);
  cudaDeviceSynchronize();

  for (int step = 0; step < STEPS; step++) {
    gettimeofday(&before, NULL);
    decay<<<CELLS / 256, 256>>>(field, 0.99);
    gettimeofday(&after, NULL);
    total_usec += (after.tv_sec - before.tv_sec) * 1000000L + (after.tv_usec - before.tv_usec);
    cudaDeviceSynchronize();
  }

  printf("Total kernel time: %f seconds\n", total_usec / 1e6);
  return cudaGetLastError() != cudaSuccess;
}
