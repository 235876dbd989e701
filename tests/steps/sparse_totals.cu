// One buffer is cleared for atomics to add to, and another because the kernel writes only a half.
#include "kernels.h"

__global__ void deposit(const float4* in, float* totals, float4* even_rows) {
  const int i = thread_index();
  const float4 v = in[i];
  atomicAdd(&totals[i], v.x + v.y + v.z + v.w);
  if (blockIdx.x % 2 == 0) even_rows[i] = v;
}

int main() {
  float4 *in = on_gpu<float4>(kVectors), *even_rows = on_gpu<float4>(kVectors);
  float* totals = on_gpu<float>(kVectors);
  report([&] {
    cudaMemsetAsync(totals, 0, kVectors * sizeof(float));
    cudaMemsetAsync(even_rows, 0, kBytes);
    deposit<<<kBlocks, kThreads>>>(in, totals, even_rows);
  });
}
