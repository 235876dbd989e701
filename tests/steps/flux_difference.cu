// The second pass reads its neighbours' results of the first.
#include "kernels.h"

constexpr int kWidth = 2048;

__global__ void difference(const float4* flux, float4* out) {
  const int i = thread_index();
  out[i] = plus(flux[min(i + kWidth, kVectors - 1)], times(flux[max(i - kWidth, 0)], -1));
}

int main() {
  float4 *in = on_gpu<float4>(kVectors), *flux = on_gpu<float4>(kVectors);
  report([&] {
    scale<<<kBlocks, kThreads>>>(in, flux, 0.5f);
    difference<<<kBlocks, kThreads>>>(flux, in);
  });
}
