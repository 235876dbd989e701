// Each step copies its input before it reads it, and changes neither; the twin reads the original.
#include "kernels.h"

int main(int argc, char** argv) {
  const bool good = is_good(argc, argv);
  float4 *input = on_gpu<float4>(kVectors), *staged = on_gpu<float4>(kVectors);
  float4* out = on_gpu<float4>(kVectors);
  report([&] {
    if (!good) cudaMemcpyAsync(staged, input, kBytes, cudaMemcpyDeviceToDevice);
    scale<<<kBlocks, kThreads>>>(good ? input : staged, out, 2);
  });
}
