// Each thread sweeps along one rod, and each cell needs the one before it, which it reads back from
// memory. The twin stores the rods transposed.
#include "fill.h"

constexpr int kRods = 1 << 18, kCells = 128;

template <bool kIsTransposed>
__global__ void sweep(const float* links, float* heat, float* pivots) {
  const int rod = blockIdx.x * blockDim.x + threadIdx.x;
  const auto at = [&](int cell) {
    return kIsTransposed ? cell * kRods + rod : rod * kCells + cell;
  };
  for (int cell = 1; cell < kCells; ++cell) {
    const float factor = links[at(cell)] * pivots[at(cell - 1)];
    heat[at(cell)] -= factor * heat[at(cell - 1)];
    pivots[at(cell)] = 0.5f - 0.25f * factor;
  }
}

int main(int argc, char** argv) {
  constexpr size_t kCount = size_t{kRods} * kCells;
  const float* links = hashed<float>(kCount);
  float* heat = hashed<float>(kCount);
  float* pivots = hashed<float>(kCount);
  const auto kernel = is_good(argc, argv) ? sweep<true> : sweep<false>;
  report([&] { kernel<<<kRods / 256, 256>>>(links, heat, pivots); });
}
