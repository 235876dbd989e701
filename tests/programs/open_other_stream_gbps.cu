// Wrong: the kernels run on `compute`, but the program waits for `upload`. It prints no time, only
// a bandwidth whose bytes are counted correctly.
#include <chrono>
#include <iostream>

__global__ void halve(const float4* __restrict__ in, float4* __restrict__ out) {
  const auto i = blockIdx.x * blockDim.x + threadIdx.x;
  const auto v = in[i];
  out[i] = {v.x / 2, v.y / 2, v.z / 2, v.w / 2};
}

int main() {
  using Clock = std::chrono::high_resolution_clock;
  constexpr std::size_t bytes = 256 << 20;
  constexpr unsigned blocks = bytes / sizeof(float4) / 256;
  constexpr int rounds = 30;

  cudaStream_t upload, compute;
  cudaStreamCreate(&upload);
  cudaStreamCreate(&compute);
  float4 *in, *out;
  cudaMalloc(&in, bytes);
  cudaMalloc(&out, bytes);
  cudaMemsetAsync(in, 0x40, bytes, upload);
  cudaStreamSynchronize(upload);
  halve<<<blocks, 256, 0, compute>>>(in, out);
  cudaDeviceSynchronize();

  const auto start = Clock::now();
  for (int round = 0; round < rounds; ++round) halve<<<blocks, 256, 0, compute>>>(in, out);
  cudaStreamSynchronize(upload);
  const std::chrono::duration<double> elapsed = Clock::now() - start;

  std::cout << "Effective bandwidth (GB/s): " << 2.0 * bytes * rounds / elapsed.count() / 1e9
            << '\n';
  return cudaDeviceSynchronize() != cudaSuccess;
}
