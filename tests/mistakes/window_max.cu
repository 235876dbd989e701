// Pooling of plain floats loads neighbours one by one; the twin loads 16 bytes.
#include "support.h"

__global__ void pool(const float* in, float* out, int width, int window) {
  const int x = blockIdx.x * 16 + threadIdx.x, y = blockIdx.y * 16 + threadIdx.y;
  float most = 0;
  for (int row = 0; row < 2; row++) {
    for (int column = 0; column < 2; column++)
      most = fmaxf(most, in[(window * y + row) * width + 2 * x + column]);
  }
  out[y * (width / 2) + x] = most;
}

__global__ void pool_two(const float4* in, float2* out, int width) {
  const int x = blockIdx.x * 16 + threadIdx.x, y = blockIdx.y * 16 + threadIdx.y;
  const float4 a = in[2 * y * width + x], b = in[(2 * y + 1) * width + x];
  out[y * width + x] = {fmaxf(fmaxf(a.x, a.y), fmaxf(b.x, b.y)),
                        fmaxf(fmaxf(a.z, a.w), fmaxf(b.z, b.w))};
}

int main(int argc, char** argv) {
  const bool good = is_good(argc, argv);
  const int side = 8192;
  float *in = on_gpu<float>(side * side), *out = on_gpu<float>(side * side / 4);
  report([&] {
    if (good)
      pool_two<<<dim3(side / 64, side / 32), dim3(16, 16)>>>((float4*)in, (float2*)out, side / 4);
    else
      pool<<<dim3(side / 32, side / 32), dim3(16, 16)>>>(in, out, side, 2);
  });
}
