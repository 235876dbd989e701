// Wrong: the elapsed time is asked for before the stop event has happened, so there is none.
#include <cstdio>

__global__ void halve(float4* v) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float4 x = v[i];
  v[i] = make_float4(x.x / 2, x.y / 2, x.z / 2, x.w / 2);
}

int main() {
  const int quads = 1 << 25;
  float4* v;
  if (cudaMalloc(&v, quads * sizeof(float4)) != cudaSuccess) return 1;
  cudaMemset(v, 0x40, quads * sizeof(float4));
  cudaEvent_t start, stop;
  cudaEventCreate(&start);
  cudaEventCreate(&stop);
  cudaEventRecord(start);
  for (int i = 0; i < 20; ++i) halve<<<quads / 256, 256>>>(v);
  cudaEventRecord(stop);
  float ms = 0;
  cudaEventElapsedTime(&ms, start, stop);
  std::printf("halve: %f ms\n", ms);
}
