// Each of a few threads does one binary search, which cannot be split.
#include <numeric>
#include <vector>

#include "support.h"

__global__ void rank_of(const int* sorted, int n, int* ranks) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const int wanted = i * 2654435761u % n;
  int low = 0;
  for (int step = n / 2; step > 0; step /= 2) low += sorted[low + step] <= wanted ? step : 0;
  ranks[i] = low;
}

int main() {
  std::vector<int> values(1 << 24);
  std::iota(values.begin(), values.end(), 0);
  int *sorted = on_gpu<int>(values.size()), *ranks = on_gpu<int>(64 * 256);
  cudaMemcpy(sorted, values.data(), values.size() * sizeof(int), cudaMemcpyHostToDevice);
  report([&] { rank_of<<<64, 256>>>(sorted, values.size(), ranks); });
}
