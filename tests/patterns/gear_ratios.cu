// Euclid's algorithm divides by another remainder in each round, so no divisor can be a constant or
// be turned into a reciprocal. It has no twin.
#include "fill.h"

__global__ void common_factors(unsigned* factors) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned teeth = i * 0x9e3779b1u, other = i * 0x85ebca6bu >> 1;
  while (other != 0) {
    const unsigned rest = teeth % other;
    teeth = other;
    other = rest;
  }
  factors[i] = teeth;
}

int main() {
  const unsigned count = 1 << 24;
  unsigned* factors = on_gpu<unsigned>(count);
  report([&] { common_factors<<<count / 256, 256>>>(factors); });
}
