// Right: the small sizes run from L2, but the sweep goes on to sizes that do not, and showing that
// step is its purpose.
#include <cstdio>

__global__ void copy16(const uint4* from, uint4* to) {
  const size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  to[i] = from[i];
}

int main() {
  const size_t largest = size_t{512} << 20;
  const int repeats = 20;
  uint4 *from, *to;
  cudaMalloc(&from, largest);
  cudaMalloc(&to, largest);
  cudaMemset(from, 0x6b, largest);
  cudaEvent_t start, stop;
  cudaEventCreate(&start);
  cudaEventCreate(&stop);

  std::puts("| size (MiB) | time (us) |    GB/s |");
  std::puts("|-----------:|----------:|--------:|");
  for (size_t bytes = size_t{4} << 20; bytes <= largest; bytes *= 2) {
    const unsigned blocks = bytes / sizeof(uint4) / 256;
    copy16<<<blocks, 256>>>(from, to);
    cudaEventRecord(start);
    for (int r = 0; r < repeats; ++r) copy16<<<blocks, 256>>>(from, to);
    cudaEventRecord(stop);
    cudaEventSynchronize(stop);
    float ms;
    cudaEventElapsedTime(&ms, start, stop);
    const double us = 1e3 * ms / repeats;
    std::printf("| %10zu | %9.2f | %7.1f |\n", bytes >> 20, us, 2 * bytes / us / 1e3);
  }
  return cudaGetLastError() != cudaSuccess;
}
