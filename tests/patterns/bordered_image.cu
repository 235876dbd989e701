// A byte a thread, in an image with a border of one. Its rows begin at odd addresses, so no wider
// type can load them.
#include "fill.h"

constexpr int kSide = 8192, kPitch = kSide + 2;

__global__ void invert(const unsigned char* image, unsigned char* negative) {
  const int at = (blockIdx.y + 1) * kPitch + blockIdx.x * blockDim.x + threadIdx.x + 1;
  negative[at] = 255 - image[at];
}

int main() {
  const auto* image = hashed<unsigned char>(kPitch * kPitch);
  auto* negative = hashed<unsigned char>(kPitch * kPitch);
  report([&] { invert<<<dim3(kSide / 512, kSide), 512>>>(image, negative); });
}
