// One block builds a tour, and each step needs the town that the last one chose. No register shows
// that: it passes through shared memory.
#include "fill.h"

constexpr int kTowns = 256, kSteps = 1024;

__global__ void build_tour(const float* distances, int* tour) {
  __shared__ int town;
  __shared__ unsigned nearest;
  if (threadIdx.x == 0) town = 0;
#pragma unroll 1
  for (int step = 0; step < kSteps; ++step) {
    if (threadIdx.x == 0) nearest = ~0u;
    __syncthreads();
    const unsigned distance = distances[town * kTowns + threadIdx.x] * 0x1p23f;
    const unsigned least = __reduce_min_sync(~0u, distance * kTowns + threadIdx.x);
    if (threadIdx.x % 32 == 0) atomicMin(&nearest, least);
    __syncthreads();
    if (threadIdx.x == 0) tour[step] = town = (nearest + step) % kTowns;
  }
}

int main() {
  const float* distances = hashed<float>(kTowns * kTowns);
  int* tour = on_gpu<int>(kSteps);
  report([&] { build_tour<<<1, kTowns>>>(distances, tour); });
}
