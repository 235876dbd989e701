// Two kernels are bound by the integer arithmetic of one line.
#include "support.h"

template <int kRounds>
__global__ void scramble(unsigned* data) {
  unsigned value = data[blockIdx.x * blockDim.x + threadIdx.x];
  for (int round = 0; round < kRounds; round++) value = (value ^ value >> 7) * 2654435761u;
  data[blockIdx.x * blockDim.x + threadIdx.x] = value;
}

int main() {
  const int n = 1 << 26;
  unsigned* data = on_gpu<unsigned>(n);
  report([&] {
    scramble<48><<<n / 256, 256>>>(data);
    scramble<64><<<n / 256, 256>>>(data);
  });
}
