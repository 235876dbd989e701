// Every warp stores to one flag. The loads wait behind those stores, and neither wider ones nor
// more of them in flight would help.
#include "fill.h"

__global__ void differ(const float* now, const float* before, int* has_changed) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (now[i] != before[i]) *has_changed = 1;
}

int main() {
  const int n = 1 << 24;
  const float* values = hashed<float>(2 * n);
  int* has_changed = hashed<int>(1);
  report([&] { differ<<<n / 256, 256>>>(values, values + n, has_changed); });
}
