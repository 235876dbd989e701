// Each day of hourly readings gets a block of 24 threads, less than a warp. The twin uses blocks of
// 256.
#include <cstdio>
#include <cstring>

__global__ void bill(const float* used, const float* tariff, float* cost, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) cost[i] = used[i] * tariff[i];
}

int main(int argc, char** argv) {
  const bool good = argc > 1 && !strcmp(argv[1], "good");
  const int days = 1 << 21, n = days * 24, threads = good ? 256 : 24, reps = 10;
  float *used, *tariff, *cost;
  cudaMalloc(&used, n * sizeof(float));
  cudaMalloc(&tariff, n * sizeof(float));
  cudaMalloc(&cost, n * sizeof(float));
  cudaMemset(used, 0x3c, n * sizeof(float));
  cudaMemset(tariff, 0x3c, n * sizeof(float));
  auto step = [&] { bill<<<n / threads, threads>>>(used, tariff, cost, n); };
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
