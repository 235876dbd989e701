// A thread sums each row of a sparse matrix, and one row is far longer than all others; the twin
// gives that row a block.
#include <vector>

#include "fill.h"

constexpr int kRows = 1 << 18, kUsual = 64, kHub = 1 << 16;

template <int kLongest>
__global__ void sum_rows(const int* starts, const float* weights, float* sums) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  const int first = starts[row], last = starts[row + 1];
  if (last - first > kLongest) return;
  float sum = 0;
  for (int at = first; at < last; ++at) sum += weights[at];
  sums[row] = sum;
}

__global__ void sum_long_row(const int* starts, const float* weights, float* sums, int row) {
  float sum = 0;
  for (int at = starts[row] + threadIdx.x; at < starts[row + 1]; at += blockDim.x)
    sum += weights[at];
  for (int lanes = 16; lanes > 0; lanes /= 2) sum += __shfl_down_sync(~0u, sum, lanes);
  if (threadIdx.x % 32 == 0) atomicAdd(&sums[row], sum);
}

int main(int argc, char** argv) {
  const bool good = is_good(argc, argv);
  const int hub = 1000;
  std::vector<int> on_host = {0};
  for (int row = 0; row < kRows; ++row)
    on_host.push_back(on_host.back() + (row == hub ? kHub : kUsual + row % 7));
  int* starts = on_gpu<int>(kRows + 1);
  cudaMemcpy(starts, on_host.data(), (kRows + 1) * sizeof(int), cudaMemcpyHostToDevice);
  const float* weights = hashed<float>(on_host.back());
  float* sums = on_gpu<float>(kRows);
  report([&] {
    if (!good) return sum_rows<kHub><<<kRows / 256, 256>>>(starts, weights, sums);
    sum_rows<1024><<<kRows / 256, 256>>>(starts, weights, sums);
    cudaMemsetAsync(sums + hub, 0, sizeof(float));
    sum_long_row<<<1, 1024>>>(starts, weights, sums, hub);
  });
}
