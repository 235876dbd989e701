// A tile that no other thread reads has all loads in flight before the first store.
#include "support.h"

__global__ void copy(const float* in, float* out) {
  __shared__ float tile[2][512];
  const int first = blockIdx.x * 1024 + threadIdx.x;
  for (int k = 0; k < 2; k++) tile[k][threadIdx.x] = in[first + 512 * k];
  __syncthreads();
  for (int k = 0; k < 2; k++) out[first + 512 * k] = tile[k][threadIdx.x];
}

int main() {
  const int n = 1 << 26;
  float *in = on_gpu<float>(n), *out = on_gpu<float>(n);
  report([&] { copy<<<n / 1024, 512>>>(in, out); });
}
