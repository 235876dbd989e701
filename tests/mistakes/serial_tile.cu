// One block of 16 threads eliminates a small tile, step after step.
#include "support.h"

__global__ void eliminate(float* matrix, int side) {
  __shared__ float tile[16][17];
  const int row = threadIdx.x;
  for (int k = 0; k < 16; k++) tile[k][row] = matrix[16 * k + row] + (k == row);
  for (int pivot = 0; pivot < side; pivot++) {
    __syncthreads();
    for (int k = side - 1; row != pivot && k >= pivot; k--)
      tile[row][k] -= tile[row][pivot] * tile[pivot][k] / tile[pivot][pivot];
  }
  __syncthreads();
  for (int k = 0; k < 16; k++) matrix[256 + 16 * k + row] = tile[k][row];
}

int main() {
  float* matrix = on_gpu<float>(512);
  report([&] { eliminate<<<1, 16>>>(matrix, 16); });
}
