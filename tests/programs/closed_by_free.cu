// Right: cudaFree waits for the device, so the span holds all of the kernels.
#include <chrono>
#include <iostream>

__global__ void applyKey(ulonglong2* text, const ulonglong2* key) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const ulonglong2 t = text[i], k = key[i];
  text[i] = make_ulonglong2(t.x ^ k.x, t.y ^ k.y);
}

int main() {
  const int pairs = 1 << 24;
  ulonglong2 *text, *key;
  cudaMalloc(&text, pairs * sizeof *text);
  cudaMalloc(&key, pairs * sizeof *key);
  cudaMemset(text, 'a', pairs * sizeof *text);
  cudaMemset(key, 0x17, pairs * sizeof *key);
  applyKey<<<pairs / 256, 256>>>(text, key);
  cudaDeviceSynchronize();

  const auto start = std::chrono::steady_clock::now();
  for (int round = 0; round < 200; ++round) applyKey<<<pairs / 256, 256>>>(text, key);
  cudaFree(key);
  const auto taken = std::chrono::steady_clock::now() - start;

  std::cout << "Time taken: " << taken / std::chrono::milliseconds(1) << " milliseconds\n";
  return cudaGetLastError() != cudaSuccess;
}
