// The host reads a value after each long step, which costs little.
#include "kernels.h"

int main() {
  float4* state = on_gpu<float4>(4 * kVectors);
  float first = 0;
  report([&] {
    scale<<<4 * kBlocks, kThreads>>>(state, state, 0.99f);
    cudaMemcpy(&first, state, sizeof first, cudaMemcpyDeviceToHost);
  });
}
