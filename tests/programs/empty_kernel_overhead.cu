// Right: the kernel is empty and the launches are many because the cost of a launch is what this
// measures, as its output says.
#include <chrono>
#include <cstdio>

__global__ void empty_kernel() {}

int main() {
  using Clock = std::chrono::steady_clock;
  using Microseconds = std::chrono::duration<double, std::micro>;
  constexpr int launches = 2000;
  for (int i = 0; i < 10; ++i) empty_kernel<<<1, 32>>>();
  cudaDeviceSynchronize();

  const auto start = Clock::now();
  for (int i = 0; i < launches; ++i) empty_kernel<<<1, 32>>>();
  cudaDeviceSynchronize();
  const Microseconds total = Clock::now() - start;

  std::printf("launch overhead of an empty kernel: %.3f us/launch\n", total.count() / launches);
  return cudaGetLastError() != cudaSuccess;
}
