// Blocks of 64 threads end faster than new ones start; the twin has blocks of 256.
#include "support.h"

__global__ void ramp(float4* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = {i * 0.5f, i * 0.25f, i * 0.125f, 1};
}

int main(int argc, char** argv) {
  const bool good = is_good(argc, argv);
  const int n = 1 << 25, block = good ? 256 : 64;
  float4* out = on_gpu<float4>(n);
  report([&] { ramp<<<n / block, block>>>(out); });
}
