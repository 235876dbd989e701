// Each pass takes its rows in another order, so a block's input comes from any block of the last.
#include "kernels.h"

__global__ void mix_rows(const float4* in, float4* out, unsigned odd) {
  const unsigned row = blockIdx.x * odd % kBlocks;
  out[thread_index()] = times(in[row * kThreads + threadIdx.x], 0.5f);
}

int main() {
  float4 *a = on_gpu<float4>(kVectors), *b = on_gpu<float4>(kVectors);
  report([&] {
    mix_rows<<<kBlocks, kThreads>>>(a, b, 40503);
    mix_rows<<<kBlocks, kThreads>>>(b, a, 12347);
  });
}
