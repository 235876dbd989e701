// Wrong: 64 KiB of dynamic shared memory needs an opt-in through cudaFuncSetAttribute. Every launch
// is rejected, nothing checks, and the events time an empty stream.
#include <stdio.h>

#define SEGMENT 4096
#define SEGMENTS 4096
#define RUNS 10

__global__ void reverse_segments(float4* data) {
  extern __shared__ float4 staged[];
  float4* segment = data + (size_t)blockIdx.x * SEGMENT;
  for (int i = threadIdx.x; i < SEGMENT; i += blockDim.x) staged[i] = segment[i];
  __syncthreads();
  for (int i = threadIdx.x; i < SEGMENT; i += blockDim.x) segment[i] = staged[SEGMENT - 1 - i];
}

int main() {
  const size_t segment_bytes = SEGMENT * sizeof(float4);
  float4* data;
  cudaMalloc(&data, SEGMENTS * segment_bytes);
  cudaMemset(data, 0, SEGMENTS * segment_bytes);
  cudaEvent_t tic, toc;
  cudaEventCreate(&tic);
  cudaEventCreate(&toc);
  reverse_segments<<<SEGMENTS, 512, segment_bytes>>>(data);
  cudaDeviceSynchronize();

  cudaEventRecord(tic, 0);
  for (int run = 0; run < RUNS; run++) reverse_segments<<<SEGMENTS, 512, segment_bytes>>>(data);
  cudaEventRecord(toc, 0);
  cudaEventSynchronize(toc);

  float elapsed;
  cudaEventElapsedTime(&elapsed, tic, toc);
  printf("Average time (ms): %g\n", elapsed / RUNS);
  return 0;
}
