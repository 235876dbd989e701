// Each thread weighs every well for one point of a map. A launch is long, and nearly all
// arithmetic.
#include "fill.h"

constexpr int kWells = 1 << 15, kPoints = 1 << 18;

__global__ void interpolate(const float* places, const float* levels, float* map, float power) {
  const int point = blockIdx.x * blockDim.x + threadIdx.x;
  float weights = 0, sum = 0;
  for (int well = 0; well < kWells; ++well) {
    const float weight = powf(1 + fabsf(places[well] - float(point) / kPoints), power);
    weights += weight;
    sum += weight * levels[well];
  }
  map[point] = sum / weights;
}

int main() {
  const float* places = hashed<float>(kWells);
  const float* levels = hashed<float>(kWells);
  float* map = hashed<float>(kPoints);
  interpolate<<<kPoints / 256, 256>>>(places, levels, map, -2.5f);
  return cudaDeviceSynchronize() != cudaSuccess;
}
