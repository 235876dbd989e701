// Each thread steps one pendulum through time, in blocks so large that few SMs have one. The twin
// has the same threads in smaller blocks.
#include "fill.h"

constexpr int kPendulums = 1 << 14, kSteps = 4096;

__global__ void swing(float* angles) {
  const int pendulum = blockIdx.x * blockDim.x + threadIdx.x;
  float angle = angles[pendulum], speed = 0;
  for (int step = 0; step < kSteps; ++step) {
    speed -= 0.01f * sinpif(angle);
    angle += 0.01f * speed;
  }
  angles[pendulum] = angle;
}

int main(int argc, char** argv) {
  float* angles = hashed<float>(kPendulums);
  const int block = is_good(argc, argv) ? 128 : 1024;
  report([&] { swing<<<kPendulums / block, block>>>(angles); });
}
