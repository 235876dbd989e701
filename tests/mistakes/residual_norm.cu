// Each warp adds to one total after its shuffles; the twin gives a warp more of the data.
#include "support.h"

__global__ void squares(const float4* in, float* total, int n) {
  float sum = 0;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    const float4 v = in[i];
    sum += v.x * v.x + v.y * v.y + v.z * v.z + v.w * v.w;
  }
  for (int apart = 16; apart > 0; apart /= 2) sum += __shfl_down_sync(~0u, sum, apart);
  if (threadIdx.x % 32 == 0) atomicAdd(total, sum);
}

int main(int argc, char** argv) {
  const bool good = is_good(argc, argv);
  const int n = 1 << 25;
  float4* in = on_gpu<float4>(n);
  float* total = on_gpu<float>(1);
  report([&] { squares<<<good ? 4096 : n / 256, 256>>>(in, total, n); });
}
