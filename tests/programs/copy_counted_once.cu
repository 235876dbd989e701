// Wrong: the time is right, but the bandwidth counts the bytes read and not the bytes written.
#include <cstdio>

template <typename T>
__global__ void copy(T* __restrict__ dst, const T* __restrict__ src) {
  const size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  dst[i] = src[i];
}

int main() {
  const size_t num_bytes = size_t{384} << 20;
  const unsigned num_blocks = num_bytes / sizeof(int4) / 256;
  const int num_iters = 20;
  int4 *src, *dst;
  cudaMalloc(&src, num_bytes);
  cudaMalloc(&dst, num_bytes);
  cudaMemset(src, 0xa5, num_bytes);
  cudaEvent_t start, stop;
  cudaEventCreate(&start);
  cudaEventCreate(&stop);
  copy<<<num_blocks, 256>>>(dst, src);

  cudaEventRecord(start);
  for (int iter = 0; iter < num_iters; ++iter) copy<<<num_blocks, 256>>>(dst, src);
  cudaEventRecord(stop);
  cudaEventSynchronize(stop);

  float total_ms;
  cudaEventElapsedTime(&total_ms, start, stop);
  const double ms = total_ms / num_iters;
  printf("%-10s %12s %18s\n", "kernel", "time [ms]", "memory BW [GB/s]");
  printf("%-10s %12.4f %18.1f\n", "copy", ms, num_bytes / ms * 1e-6);
  return cudaGetLastError() != cudaSuccess;
}
