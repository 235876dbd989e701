// Each of a few threads bisects for one root, and each trial is a recurrence through all the
// layers. More blocks have nothing to take over.
#include "fill.h"

constexpr int kLayers = 2048, kModes = 1024, kBlock = 128, kTrials = 16;

__global__ void find_modes(const float* layers, float* modes) {
  __shared__ float tile[kBlock];
  const int mode = blockIdx.x * kBlock + threadIdx.x;
  float low = -3, high = 4;
  for (int trial = 0; trial < kTrials; ++trial) {
    const float guess = (low + high) / 2;
    float ratio = 1;
    int below = 0;
    for (int first = 0; first < kLayers; first += kBlock) {
      __syncthreads();
      tile[threadIdx.x] = layers[first + threadIdx.x];
      __syncthreads();
      for (const float layer : tile) {
        ratio = layer - guess - 1 / ratio;
        below += ratio < 0;
      }
    }
    (below > mode ? high : low) = guess;
  }
  modes[mode] = low;
}

int main() {
  const float* layers = hashed<float>(kLayers);
  float* modes = hashed<float>(kModes);
  report([&] { find_modes<<<kModes / kBlock, kBlock>>>(layers, modes); });
}
