// Slow: a buffer class makes it easy to miss that every step calls cudaMalloc and cudaFree.
#include <chrono>
#include <iostream>
#include <utility>

constexpr int kQuads = 1 << 24;

struct Field {
  float4* data = nullptr;
  Field() { cudaMalloc(&data, kQuads * sizeof(float4)); }
  Field(const Field&) = delete;
  Field& operator=(const Field&) = delete;
  ~Field() { cudaFree(data); }
};

__global__ void grow(const float4* now, float4* next) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float4 v = now[i];
  next[i] = make_float4(1.01f * v.x, 1.01f * v.y, 1.01f * v.z, 1.01f * v.w);
}

void step(Field& field) {
  Field next;
  grow<<<kQuads / 256, 256>>>(field.data, next.data);
  std::swap(field.data, next.data);
}

int main() {
  Field field;
  cudaMemset(field.data, 0x3e, kQuads * sizeof(float4));
  step(field);
  cudaDeviceSynchronize();

  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < 50; ++i) step(field);
  cudaDeviceSynchronize();
  const std::chrono::duration<double, std::milli> took = std::chrono::steady_clock::now() - start;

  std::cout << "ms per step: " << took.count() / 50 << '\n';
  return cudaGetLastError() != cudaSuccess;
}
