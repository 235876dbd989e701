// One launch reads mapped host memory a word at a time.
#include "support.h"

__global__ void add(const float* a, const float* b, float* sum) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  sum[i] = a[i] + b[i];
}

int main() {
  const int n = 1 << 20;
  float* data;
  cudaMallocHost(&data, 3 * n * sizeof(float));
  memset(data, 0, 3 * n * sizeof(float));
  add<<<n / 256, 256>>>(data, data + n, data + 2 * n);
  return cudaDeviceSynchronize();
}
