// Every warp stores to one flag, and the loads wait behind those stores. The twin looks at it
// first.
#include "fill.h"

template <bool kLooksFirst>
__global__ void differ(const float* now, const float* before, int* has_changed) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (now[i] != before[i] && !(kLooksFirst && *has_changed == 1)) *has_changed = 1;
}

int main(int argc, char** argv) {
  const int n = 1 << 24;
  const float* values = hashed<float>(2 * n);
  int* has_changed = hashed<int>(1);
  const auto kernel = is_good(argc, argv) ? differ<true> : differ<false>;
  report([&] {
    cudaMemsetAsync(has_changed, 0, sizeof(int));
    kernel<<<n / 256, 256>>>(values, values + n, has_changed);
  });
}
