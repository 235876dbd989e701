// Wrong: the sum is never stored, so the compiler removes every load of this read benchmark.
#include <chrono>
#include <iostream>

__global__ void readOnly(const float4* input, size_t count) {
  float sum = 0;
  const size_t stride = size_t{gridDim.x} * blockDim.x;
  for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += stride) {
    const float4 v = input[i];
    sum += v.x + v.y + v.z + v.w;
  }
}

int main() {
  const size_t bytes = 512 << 20;
  const int launches = 20;
  float4* input;
  cudaMalloc(&input, bytes);
  cudaMemset(input, 0x3c, bytes);
  readOnly<<<4096, 256>>>(input, bytes / sizeof(float4));
  cudaDeviceSynchronize();

  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < launches; ++i) readOnly<<<4096, 256>>>(input, bytes / sizeof(float4));
  cudaDeviceSynchronize();
  const std::chrono::duration<double, std::micro> total = std::chrono::steady_clock::now() - start;

  const double each = total.count() / launches;
  std::cout << "read: " << each << " us, " << bytes / each / 1e3 << " GB/s\n";
  return cudaGetLastError() != cudaSuccess;
}
