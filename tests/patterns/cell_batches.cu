// Each thread steps one cell through time, a small batch of cells to a launch. The twin launches
// them all at once.
#include "fill.h"

constexpr int kBatches = 16, kCells = 2048, kSteps = 4096;

__global__ void grow(float* sizes, int first) {
  const int cell = first + blockIdx.x * blockDim.x + threadIdx.x;
  float size = sizes[cell];
  for (int step = 0; step < kSteps; ++step) size += 0.001f * size * __expf(-size);
  sizes[cell] = size;
}

int main(int argc, char** argv) {
  float* sizes = hashed<float>(kBatches * kCells);
  const int at_once = is_good(argc, argv) ? kBatches : 1;
  report([&] {
    for (int batch = 0; batch < kBatches; batch += at_once)
      grow<<<at_once * kCells / 128, 128>>>(sizes, batch * kCells);
  });
}
