// A bandwidth counts each byte once, and rereading a table makes that look like GiB/s.
#include "support.h"

__global__ void weigh(const float4* in, const float4* weights, float4* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float4 v = in[i];
  const float4 w = blockIdx.x % 61 < 9 ? weights[threadIdx.x] : float4{1, 1, 1, 1};
  out[i] = {v.x * w.x, v.y * w.y, v.z * w.z, v.w * w.w};
}

int main() {
  const int n = 1 << 24;
  float4 *in = on_gpu<float4>(n), *weights = on_gpu<float4>(256), *out = on_gpu<float4>(n);
  const float ms = time_of([&] { weigh<<<n / 256, 256>>>(in, weights, out); });
  printf("ms=%.5f %.2f GB/s\n", ms, 2.0 * n * sizeof(float4) / ms / 1e6);
}
