// Correct: mirrors RGBA scanlines through double-buffered asynchronous copies. It has no ordinary
// global load, and each staged pixel is read by another thread.
#include <cuda_pipeline.h>
#include <cstdio>

constexpr int kWidth = 512, kRowsPerBlock = 8;

__global__ void mirror(const float4* in, float4* out) {
  __shared__ float4 line[2][kWidth];
  int t = threadIdx.x, base = blockIdx.x * kRowsPerBlock * kWidth + t;
  __pipeline_memcpy_async(&line[0][t], in + base, sizeof(float4));
  __pipeline_commit();
  for (int r = 0; r < kRowsPerBlock; r++) {
    if (r + 1 < kRowsPerBlock) {
      __pipeline_memcpy_async(&line[(r + 1) % 2][t], in + base + (r + 1) * kWidth, sizeof(float4));
    }
    // The last group is empty, so that the same wait serves every row.
    __pipeline_commit();
    __pipeline_wait_prior(1);
    __syncthreads();
    out[base + r * kWidth] = line[r % 2][kWidth - 1 - t];
    __syncthreads();
  }
}

int main() {
  const int rows = 1 << 16, n = rows * kWidth, reps = 10;
  float4 *in, *out;
  cudaMalloc(&in, n * sizeof(float4));
  cudaMalloc(&out, n * sizeof(float4));
  cudaMemset(in, 0x3c, n * sizeof(float4));
  auto step = [&] { mirror<<<rows / kRowsPerBlock, kWidth>>>(in, out); };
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
