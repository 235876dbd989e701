// Launches an empty kernel many times, and prints how long that took: the worst case for a tracer.
#include <chrono>
#include <cstdio>
#include <cstdlib>

__global__ void empty() {}

int main(int argc, char** argv) {
  const int launches = argc > 1 ? std::atoi(argv[1]) : 200000;
  empty<<<1, 32>>>();
  cudaDeviceSynchronize();
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < launches; ++i) empty<<<1, 32>>>();
  cudaDeviceSynchronize();
  const std::chrono::duration<double, std::milli> took = std::chrono::steady_clock::now() - start;
  std::printf("ms=%.3f\n", took.count());
  return cudaGetLastError() != cudaSuccess;
}
