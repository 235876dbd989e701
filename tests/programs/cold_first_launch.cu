// Wrong: the only launch is the first, so the time includes loading the kernel's module.
#include <chrono>
#include <cstdio>

__global__ void iota(uint4* out) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = make_uint4(4 * i, 4 * i + 1, 4 * i + 2, 4 * i + 3);
}

int main() {
  using namespace std::chrono;
  const unsigned quads = 1u << 24;
  uint4* indices;
  cudaMalloc(&indices, quads * sizeof(uint4));
  cudaDeviceSynchronize();

  const auto begin = steady_clock::now();
  iota<<<quads / 256, 256>>>(indices);
  cudaDeviceSynchronize();
  const auto end = steady_clock::now();

  const long long micros = duration_cast<microseconds>(end - begin).count();
  std::printf("iota kernel took %lld microseconds\n", micros);
  return cudaGetLastError() != cudaSuccess;
}
