// Many short launches follow a warm-up on another line; the twin makes them one.
#include "support.h"

__global__ void decay(float* data) { data[blockIdx.x * 256 + threadIdx.x] *= 0.5f; }

int main(int argc, char** argv) {
  const bool good = is_good(argc, argv);
  const int steps = 400;
  float* data = on_gpu<float>(steps * 1024);
  decay<<<4, 256>>>(data);  // Warm-up.
  report([&] {
    for (int step = 0; step < (good ? 1 : steps); step++)
      decay<<<good ? 4 * steps : 4, 256>>>(data + 1024 * step);  // Each step.
  });
}
