// A tile's first and last threads load its two halos, in the arms of one branch. They touch other
// sectors, so there is nothing to merge.
#include "fill.h"

constexpr int kCells = 1 << 25, kBlock = 256, kHalo = 8;

__global__ void smooth(const float* in, float* out) {
  __shared__ float tile[kBlock + 2 * kHalo];
  const int cell = blockIdx.x * kBlock + threadIdx.x + kHalo;
  tile[threadIdx.x + kHalo] = in[cell];
  if (threadIdx.x < kHalo) {
    tile[threadIdx.x] = in[cell - kHalo];
  } else if (threadIdx.x >= kBlock - kHalo) {
    tile[threadIdx.x + 2 * kHalo] = in[cell + kHalo];
  }
  __syncthreads();
  out[cell] = tile[threadIdx.x] + tile[threadIdx.x + 2 * kHalo];
}

int main() {
  const float* in = hashed<float>(kCells + 2 * kHalo);
  float* out = hashed<float>(kCells + 2 * kHalo);
  report([&] { smooth<<<kCells / kBlock, kBlock>>>(in, out); });
}
