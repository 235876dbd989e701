// A product without tiles that has one block for each SM. With several outputs a thread, too few
// warps would be left.
#include "fill.h"

constexpr int kRows = 32, kColumns = 4096, kInner = 1024;

__global__ void layer(const float* inputs, const float* weights, float* outputs) {
  const int row = threadIdx.y, column = blockIdx.x * 32 + threadIdx.x;
  float sum = 0;
  for (int k = 0; k < kInner; ++k) sum += inputs[row * kInner + k] * weights[k * kColumns + column];
  outputs[row * kColumns + column] = sum;
}

int main() {
  const float* inputs = hashed<float>(kRows * kInner);
  const float* weights = hashed<float>(kInner * kColumns);
  float* outputs = hashed<float>(kRows * kColumns);
  report([&] { layer<<<kColumns / 32, dim3(32, kRows)>>>(inputs, weights, outputs); });
}
