// A few threads work out each value bit by bit, and only store; the twin fills the GPU.
#include "support.h"

__constant__ unsigned kDirections[32];

__global__ void sequence(float* out, unsigned n) {
  for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    unsigned bits = 0;
    for (int bit = 0; bit < 24; bit++) {
      if (i >> bit & 1) bits = bits * 3 + kDirections[bit];
    }
    out[i] = bits * 0x1p-32f;
  }
}

int main(int argc, char** argv) {
  const bool good = is_good(argc, argv);
  const unsigned n = 1 << 24;
  float* out = on_gpu<float>(n);
  report([&] { sequence<<<good ? 8192 : 128, 128>>>(out, n); });
}
