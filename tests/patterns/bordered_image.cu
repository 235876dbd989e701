// A byte a thread, in an image with a border of one. Its rows begin at odd addresses, so no wider
// type can load them. The twin gives each thread four rows.
#include "fill.h"

constexpr int kSide = 8192, kPitch = kSide + 2;

template <int kRows>
__global__ void invert(const unsigned char* image, unsigned char* negative) {
  const int at = (blockIdx.y * kRows + 1) * kPitch + blockIdx.x * blockDim.x + threadIdx.x + 1;
  unsigned char pixels[kRows];
  for (int row = 0; row < kRows; ++row) pixels[row] = image[at + row * kPitch];
  for (int row = 0; row < kRows; ++row) negative[at + row * kPitch] = 255 - pixels[row];
}

int main(int argc, char** argv) {
  const auto* image = hashed<unsigned char>(kPitch * kPitch);
  auto* negative = hashed<unsigned char>(kPitch * kPitch);
  const bool good = is_good(argc, argv);
  const auto kernel = good ? invert<4> : invert<1>;
  report([&] { kernel<<<dim3(kSide / 512, good ? kSide / 4 : kSide), 512>>>(image, negative); });
}
