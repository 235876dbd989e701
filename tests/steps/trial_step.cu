// A copy that is then changed in place keeps the original for the next trial.
#include "kernels.h"

__global__ void nudge(float4* state) {
  const int i = thread_index() / 32 * 256 + threadIdx.x % 32;
  state[i] = times(state[i], 1.01f);
}

int main() {
  float4 *original = on_gpu<float4>(kVectors), *trial = on_gpu<float4>(kVectors);
  report([&] {
    cudaMemcpyAsync(trial, original, kBytes, cudaMemcpyDeviceToDevice);
    nudge<<<kBlocks / 8, kThreads>>>(trial);
  });
}
