// Each thread moves one 2-byte value, which keeps too few bytes in flight. The twin moves eight at
// once.
#include <cuda_fp16.h>
#include <cstdio>
#include <cstring>

struct alignas(16) Half8 {
  __half2 pair[4];
};

__global__ void unscale(const __half* in, __half* out, float scale, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = __hmul(in[i], __float2half(scale));
}

__global__ void unscale8(const Half8* in, Half8* out, float scale, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  Half8 v = in[i];
  for (int k = 0; k < 4; k++) v.pair[k] = __hmul2(v.pair[k], __float2half2_rn(scale));
  out[i] = v;
}

int main(int argc, char** argv) {
  const bool good = argc > 1 && !strcmp(argv[1], "good");
  const int n = 3 << 26, reps = 10;
  __half *in, *out;
  cudaMalloc(&in, n * sizeof(__half));
  cudaMalloc(&out, n * sizeof(__half));
  cudaMemset(in, 0x3c, n * sizeof(__half));
  auto step = [&] {
    if (good)
      unscale8<<<n / 8 / 256, 256>>>((const Half8*)in, (Half8*)out, 0.125f, n / 8);
    else
      unscale<<<n / 256, 256>>>(in, out, 0.125f, n);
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
