// Each pixel's spectrum goes into an array that is indexed at run time, so it lives in local
// memory. The twin applies the index to the global load.
#include <cstdio>
#include <cstring>

constexpr int kBands = 64;
__constant__ int order[kBands];

__global__ void reorder_buffered(const float* __restrict__ in, float* __restrict__ out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float spectrum[kBands];
  for (int b = 0; b < kBands; b++) spectrum[b] = in[b * n + i];
  for (int b = 0; b < kBands; b++) out[b * n + i] = 0.01f * spectrum[order[b]];
}

__global__ void reorder(const float* __restrict__ in, float* __restrict__ out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
#pragma unroll 8
  for (int b = 0; b < kBands; b++) out[b * n + i] = 0.01f * in[order[b] * n + i];
}

int main(int argc, char** argv) {
  const bool good = argc > 1 && !strcmp(argv[1], "good");
  const int pixels = 2048 * 1280, n = pixels * kBands, reps = 10;
  int by_wavelength[kBands];
  for (int b = 0; b < kBands; b++) by_wavelength[b] = (b * 27 + 5) % kBands;
  cudaMemcpyToSymbol(order, by_wavelength, sizeof(by_wavelength));
  float *in, *out;
  cudaMalloc(&in, n * sizeof(float));
  cudaMalloc(&out, n * sizeof(float));
  cudaMemset(in, 0x3c, n * sizeof(float));
  auto step = [&] { (good ? reorder : reorder_buffered)<<<pixels / 256, 256>>>(in, out, pixels); };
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
