// The look-ahead reads three floats past the end of the prices. Nothing faults, since the buffer
// ends 68 bytes into a 512-byte allocation unit. The twin stops three elements earlier.
#include <cstdio>
#include <cstring>

constexpr int kLag = 3;

__global__ void momentum(const float* price, float* change, int count) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) change[i] = price[i + kLag] - price[i];
}

int main(int argc, char** argv) {
  const bool good = argc > 1 && !strcmp(argv[1], "good");
  const int n = 50000017, count = good ? n - kLag : n, reps = 10;
  float *price, *change;
  cudaMalloc(&price, n * sizeof(float));
  cudaMalloc(&change, n * sizeof(float));
  cudaMemset(price, 0x3c, n * sizeof(float));
  auto step = [&] { momentum<<<(count + 255) / 256, 256>>>(price, change, count); };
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
