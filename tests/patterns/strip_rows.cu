// A block goes down its strip a row at a time, and loads each row only after a barrier. The twin
// loads two rows at once.
#include "fill.h"

constexpr int kBlock = 128, kWidth = 256 * kBlock, kRows = 1024;

template <int kAtOnce>
__global__ void blend(const float* __restrict__ in, float* __restrict__ out) {
  __shared__ float rows[kAtOnce][kBlock];
  const int x = blockIdx.x * kBlock + threadIdx.x;
  float value = 0;
#pragma unroll 1
  for (int y = 0; y < kRows; y += kAtOnce) {
    for (int i = 0; i < kAtOnce; ++i) rows[i][threadIdx.x] = in[(y + i) * kWidth + x];
    __syncthreads();
    for (int i = 0; i < kAtOnce; ++i) {
      for (int tap = 0; tap < 24; ++tap)
        value = 0.5f * value + rows[i][(threadIdx.x + tap) % kBlock];
      out[(y + i) * kWidth + x] = value;
    }
    __syncthreads();
  }
}

int main(int argc, char** argv) {
  const float* in = hashed<float>(size_t{kWidth} * kRows);
  float* out = hashed<float>(size_t{kWidth} * kRows);
  const auto kernel = is_good(argc, argv) ? blend<2> : blend<1>;
  report([&] { kernel<<<kWidth / kBlock, kBlock>>>(in, out); });
}
