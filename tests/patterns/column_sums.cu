// The grid is a third more than a wave, but its last blocks alone keep the memory busy.
#include "fill.h"

constexpr int kBlock = 256, kRows = 64;

__global__ void add_rows(const float4* rows, float* sums) {
  const int column = blockIdx.x * kBlock + threadIdx.x;
  float sum = 0;
#pragma unroll 2
  for (int row = 0; row < kRows; ++row) {
    const float4 four = rows[row * gridDim.x * kBlock + column];
    sum += four.x + four.y + four.z + four.w;
  }
  sums[column] = sum;
}

int main() {
  int sms = 0, on_sm = 0;
  cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0);
  cudaOccupancyMaxActiveBlocksPerMultiprocessor(&on_sm, add_rows, kBlock, 0);
  const int blocks = sms * on_sm * 4 / 3;
  const float4* rows = on_gpu<float4>(size_t{kRows} * kBlock * blocks);
  float* sums = on_gpu<float>(kBlock * blocks);
  report([&] { add_rows<<<blocks, kBlock>>>(rows, sums); });
}
