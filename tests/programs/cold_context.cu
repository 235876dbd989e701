// Wrong: the span starts before the first CUDA call, so "GPU time" is mostly context creation.
#include <sys/time.h>

#include <iostream>

double seconds() {
  timeval now;
  gettimeofday(&now, nullptr);
  return now.tv_sec + now.tv_usec * 1e-6;
}

__global__ void square(float4* values) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float4 v = values[i];
  values[i] = make_float4(v.x * v.x, v.y * v.y, v.z * v.z, v.w * v.w);
}

void squareOnGpu(int quads) {
  float4* values;
  cudaMalloc(&values, quads * sizeof(float4));
  cudaMemset(values, 0x3f, quads * sizeof(float4));
  for (int round = 0; round < 4; round++) square<<<quads / 256, 256>>>(values);
  cudaDeviceSynchronize();
}

int main() {
  double start = seconds();
  squareOnGpu(1 << 24);
  double finish = seconds();
  std::cout << "GPU time: " << finish - start << "s" << std::endl;
  return cudaGetLastError() != cudaSuccess;
}
