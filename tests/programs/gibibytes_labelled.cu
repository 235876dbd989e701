// Right: the bandwidth is in units of 2^30 bytes and is labelled GiB/s.
#include <iostream>

__global__ void swapPairs(const longlong2* input, longlong2* output) {
  const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
  const longlong2 pair = input[index];
  output[index] = make_longlong2(pair.y, pair.x);
}

int main() {
  constexpr double GiB = 1024.0 * 1024.0 * 1024.0;
  constexpr unsigned pairCount = 20'000'000;
  constexpr size_t bufferSize = pairCount * sizeof(longlong2);
  constexpr int iterations = 16;
  longlong2 *input, *output;
  cudaMalloc(&input, bufferSize);
  cudaMalloc(&output, bufferSize);
  cudaMemset(input, 0x21, bufferSize);
  cudaEvent_t startEvent, stopEvent;
  cudaEventCreate(&startEvent);
  cudaEventCreate(&stopEvent);
  swapPairs<<<pairCount / 256, 256>>>(input, output);

  cudaEventRecord(startEvent);
  for (int i = 0; i < iterations; i++) swapPairs<<<pairCount / 256, 256>>>(input, output);
  cudaEventRecord(stopEvent);
  cudaEventSynchronize(stopEvent);

  float elapsedMs;
  cudaEventElapsedTime(&elapsedMs, startEvent, stopEvent);
  const double moved = 2.0 * bufferSize * iterations / GiB;
  std::cout << "Throughput: " << moved / (elapsedMs / 1000.0) << " GiB/s" << std::endl;
  return cudaGetLastError() != cudaSuccess;
}
