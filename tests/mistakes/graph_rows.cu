// A kernel that runs only in a graph reads each row twice; the twin keeps it in registers.
#include "support.h"

constexpr int kThreads = 256, kItems = 16;

template <bool kKeeps>
__global__ void centre(const float4* in, float4* out, int items) {
  __shared__ float total;
  const size_t first = size_t{blockIdx.x} * kThreads * kItems + threadIdx.x;
  float4 kept[kItems];
  float sum = 0;
  if (threadIdx.x == 0) total = 0;
  __syncthreads();
  for (int k = 0; k < (kKeeps ? kItems : items); k++) {
    const float4 v = in[first + k * kThreads];
    if (kKeeps) kept[k] = v;
    sum += v.x + v.y + v.z + v.w;
  }
  for (int apart = 16; apart > 0; apart /= 2) sum += __shfl_down_sync(~0u, sum, apart);
  if (threadIdx.x % 32 == 0) atomicAdd(&total, sum);
  __syncthreads();
  const float mean = total / (4 * kThreads * kItems);
  for (int k = 0; k < (kKeeps ? kItems : items); k++) {
    const float4 v = kKeeps ? kept[k] : in[first + k * kThreads];
    out[first + k * kThreads] = {v.x - mean, v.y - mean, v.z - mean, v.w - mean};
  }
}

int main(int argc, char** argv) {
  const bool good = is_good(argc, argv);
  const int rows = 8192;
  float4 *in = on_gpu<float4>(rows * kThreads * kItems),
         *out = on_gpu<float4>(rows * kThreads * kItems);
  cudaGraph_t graph;
  cudaGraphExec_t runnable;
  cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal);
  (good ? centre<true> : centre<false>)<<<rows, kThreads, 0, cudaStreamPerThread>>>(in, out,
                                                                                    kItems);
  cudaStreamEndCapture(cudaStreamPerThread, &graph);
  cudaGraphInstantiate(&runnable, graph);
  report([&] { cudaGraphLaunch(runnable, nullptr); });
}
