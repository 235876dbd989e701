// Correct: a grid-stride sum. Its second stage is a single block, but takes a negligible share of
// the time.
#include <cstdio>

__device__ void store_block_sum(float v, float* out) {
  __shared__ float part[256];
  part[threadIdx.x] = v;
  for (int half = 128; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) part[threadIdx.x] += part[threadIdx.x + half];
  }
  if (threadIdx.x == 0) *out = part[0];
}

__global__ void sum_cells(const float4* rain, float* partial, int n) {
  float sum = 0;
  for (int i = blockIdx.x * 256 + threadIdx.x; i < n; i += gridDim.x * 256) {
    float4 v = rain[i];
    sum += v.x + v.y + v.z + v.w;
  }
  store_block_sum(sum, partial + blockIdx.x);
}

__global__ void sum_partials(const float* partial, float* total, int n) {
  float sum = 0;
  for (int i = threadIdx.x; i < n; i += 256) sum += partial[i];
  store_block_sum(sum, total);
}

int main() {
  int sms;
  cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0);
  const int n = 1 << 26, blocks = sms * 8, reps = 10;
  float4* rain;
  cudaMalloc(&rain, n * sizeof(float4));
  cudaMemset(rain, 0x3c, n * sizeof(float4));
  float* sums;
  cudaMalloc(&sums, (blocks + 1) * sizeof(float));
  auto step = [&] {
    sum_cells<<<blocks, 256>>>(rain, sums, n);
    sum_partials<<<1, 256>>>(sums, sums + blocks, blocks);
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
