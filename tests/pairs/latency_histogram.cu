// Every sample is an atomic on one of 256 global counters. The twin counts in shared memory and
// merges once per block.
#include <cstdio>
#include <cstring>

__global__ void make_samples(float* x) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  x[i] = (i * 2654435761u >> 16) / 256.f;
}

__global__ void count_global(const float* x, unsigned* bins) {
  atomicAdd(&bins[(int)x[blockIdx.x * blockDim.x + threadIdx.x]], 1u);
}

__global__ void count_shared(const float* __restrict__ x, unsigned* bins) {
  __shared__ unsigned own[256];
  own[threadIdx.x] = 0;
  __syncthreads();
  x += blockIdx.x * 256 * 64 + threadIdx.x;
#pragma unroll 8
  for (int k = 0; k < 64; k++) atomicAdd(&own[(int)x[k * 256]], 1u);
  __syncthreads();
  atomicAdd(&bins[threadIdx.x], own[threadIdx.x]);
}

int main(int argc, char** argv) {
  const bool good = argc > 1 && !strcmp(argv[1], "good");
  const int n = 3 << 24, reps = 4;
  float* x;
  cudaMalloc(&x, n * sizeof(float));
  unsigned* bins;
  cudaMalloc(&bins, 256 * sizeof(unsigned));
  cudaMemset(bins, 0, 256 * sizeof(unsigned));
  make_samples<<<n / 256, 256>>>(x);
  auto step = [&] {
    (good ? count_shared : count_global)<<<n / 256 / (good ? 64 : 1), 256>>>(x, bins);
  };
  cudaEvent_t start, stop;
  cudaEventCreate(&start), cudaEventCreate(&stop);
  step();
  cudaEventRecord(start);
  for (int r = 0; r < reps; r++) step();
  cudaEventRecord(stop);
  cudaEventSynchronize(stop);
  float ms = 0;
  cudaEventElapsedTime(&ms, start, stop);
  if (cudaError_t e = cudaGetLastError()) return fprintf(stderr, "%s\n", cudaGetErrorName(e)), 1;
  printf("ms=%.4f\n", ms / reps);
}
