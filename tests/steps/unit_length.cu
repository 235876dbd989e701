// The last pass needs a sum over all that the first wrote, so the two cannot be one kernel.
#include "kernels.h"

__global__ void scale_and_sum(const float4* in, float4* out, float* total) {
  float sum = 0;
  for (int i = thread_index(); i < kVectors; i += gridDim.x * kThreads) {
    const float4 v = out[i] = times(in[i], 0.5f);
    sum += v.x * v.x + v.y * v.y + v.z * v.z + v.w * v.w;
  }
  for (int by = 16; by > 0; by /= 2) sum += __shfl_down_sync(~0u, sum, by);
  if (threadIdx.x % 32 == 0) atomicAdd(total, sum);
}

__global__ void divide(float4* data, const float* total) {
  data[thread_index()] = times(data[thread_index()], rsqrtf(*total));
}

int main() {
  float4 *in = on_gpu<float4>(kVectors), *out = on_gpu<float4>(kVectors);
  float* total = on_gpu<float>(1);
  report([&] {
    cudaMemsetAsync(total, 0, sizeof(float));
    scale_and_sum<<<4096, kThreads>>>(in, out, total);
    divide<<<kBlocks, kThreads>>>(out, total);
  });
}
