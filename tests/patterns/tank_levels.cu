// Each thread steps one tank through time, and keeps its last level. No warp can share such a row;
// the twin stores the inflows transposed.
#include "fill.h"

constexpr int kTanks = 1 << 18, kSteps = 256;

template <bool kIsTransposed>
__global__ void simulate(const float* inflows, float* levels) {
  const int tank = blockIdx.x * blockDim.x + threadIdx.x;
  float level = 0;
  for (int step = 0; step < kSteps; ++step)
    level = fmaxf(
        level + inflows[kIsTransposed ? step * kTanks + tank : tank * kSteps + step] - 0.5f, 0);
  levels[tank] = level;
}

int main(int argc, char** argv) {
  const float* inflows = hashed<float>(size_t{kTanks} * kSteps);
  float* levels = hashed<float>(kTanks);
  const auto kernel = is_good(argc, argv) ? simulate<true> : simulate<false>;
  report([&] { kernel<<<kTanks / 256, 256>>>(inflows, levels); });
}
