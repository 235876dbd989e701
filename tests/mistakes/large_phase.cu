// sinf is given phases of many periods; the twin calls sinpif.
#include "support.h"

template <bool kInTurns>
__global__ void tone(float4* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  float v[4];
  for (int k = 0; k < 4; k++) v[k] = kInTurns ? sinpif(0.3183f * (4 * i + k)) : sinf(4 * i + k);
  out[i] = {v[0], v[1], v[2], v[3]};
}

int main(int argc, char** argv) {
  const bool good = is_good(argc, argv);
  const int n = 1 << 24;
  float4* out = on_gpu<float4>(n);
  report([&] { (good ? tone<true> : tone<false>)<<<n / 256, 256>>>(out); });
}
