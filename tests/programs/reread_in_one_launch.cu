// Wrong: one launch reads the same 16 MiB 400 times, so the "DRAM" figure is L2's.
#include <cstdio>

constexpr int kQuads = 1 << 20;
constexpr int kPasses = 400;
constexpr int kBlocks = 1024;
constexpr int kThreads = 256;
constexpr int kSlice = kBlocks * kThreads;

__global__ void read_repeatedly(const uint4* data, unsigned* sink, int passes) {
  const int first = blockIdx.x * kThreads + threadIdx.x;
  unsigned sum = 0;
#pragma unroll 1
  for (int pass = 0; pass < passes; ++pass) {
    // Each pass starts one slice later, so that the loads cannot be hoisted out of the loop.
    for (unsigned slice = 0; slice < kQuads / kSlice; ++slice) {
      const uint4 v = __ldcg(data + (first + (pass + slice) * kSlice) % kQuads);
      sum += v.x + v.y + v.z + v.w;
    }
  }
  if (sum == 1) *sink = sum;  // Never true, but keeps the loads.
}

int main() {
  uint4* data;
  unsigned* sink;
  cudaMalloc(&data, kQuads * sizeof(uint4));
  cudaMalloc(&sink, sizeof(unsigned));
  cudaMemset(data, 2, kQuads * sizeof(uint4));
  cudaEvent_t begin, end;
  cudaEventCreate(&begin);
  cudaEventCreate(&end);
  read_repeatedly<<<kBlocks, kThreads>>>(data, sink, kPasses);

  cudaEventRecord(begin);
  read_repeatedly<<<kBlocks, kThreads>>>(data, sink, kPasses);
  cudaEventRecord(end);
  cudaEventSynchronize(end);

  float ms;
  cudaEventElapsedTime(&ms, begin, end);
  const double bytes = double{kQuads} * sizeof(uint4) * kPasses;
  std::printf("DRAM read bandwidth = %.1f GB/s (%.3f ms)\n", bytes / ms / 1e6, ms);
  return cudaGetLastError() != cudaSuccess;
}
