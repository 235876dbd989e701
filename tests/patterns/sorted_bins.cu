// Each item takes its place in one of many bins from a counter in global memory; the twin counts a
// block's items in shared memory, and reserves them at once.
#include "fill.h"

constexpr int kItems = 1 << 24, kBins = 256, kEach = 32;

__global__ void place(const float* keys, int* counts, int* places) {
  for (int step = 0; step < kEach; ++step) {
    const int i = (blockIdx.x * kEach + step) * blockDim.x + threadIdx.x;
    places[i] = atomicAdd(&counts[int(keys[i] * kBins)], 1);
  }
}

__global__ void place_by_block(const float* keys, int* counts, int* places) {
  __shared__ int own[kBins];
  own[threadIdx.x] = 0;
  __syncthreads();
  int bins[kEach], ranks[kEach];
#pragma unroll
  for (int step = 0; step < kEach; ++step) {
    bins[step] = keys[(blockIdx.x * kEach + step) * blockDim.x + threadIdx.x] * kBins;
    ranks[step] = atomicAdd(&own[bins[step]], 1);
  }
  __syncthreads();
  own[threadIdx.x] = atomicAdd(&counts[threadIdx.x], own[threadIdx.x]);
  __syncthreads();
#pragma unroll
  for (int step = 0; step < kEach; ++step)
    places[(blockIdx.x * kEach + step) * blockDim.x + threadIdx.x] = own[bins[step]] + ranks[step];
}

int main(int argc, char** argv) {
  const float* keys = hashed<float>(kItems);
  int *counts = on_gpu<int>(kBins), *places = on_gpu<int>(kItems);
  const auto kernel = is_good(argc, argv) ? place_by_block : place;
  report([&] { kernel<<<kItems / kEach / kBins, kBins>>>(keys, counts, places); });
}
