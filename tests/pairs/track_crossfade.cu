// There are eight more long-running blocks than the GPU holds at once, so they run alone in a
// second wave. The twin divides the same work among exactly one wave.
#include <cstdio>
#include <cstring>

constexpr int kThreads = 512;

__global__ void crossfade(const float* a, const float* b, float* mix, float w, int chunk, int n) {
  int begin = blockIdx.x * chunk, end = min(begin + chunk, n);
  for (int i = begin + threadIdx.x; i < end; i += kThreads) mix[i] = w * a[i] + (1 - w) * b[i];
}

int main(int argc, char** argv) {
  const bool good = argc > 1 && !strcmp(argv[1], "good");
  const int n = 120000000, reps = 10;
  int sms;
  cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0);
  int per_sm;
  cudaOccupancyMaxActiveBlocksPerMultiprocessor(&per_sm, crossfade, kThreads, 0);
  const int blocks = sms * per_sm + (good ? 0 : 8);
  // Whole 128-byte lines keep every chunk aligned.
  const int chunk = ((n + blocks - 1) / blocks + 31) / 32 * 32;
  float *a, *b, *mix;
  cudaMalloc(&a, n * sizeof(float));
  cudaMalloc(&b, n * sizeof(float));
  cudaMalloc(&mix, n * sizeof(float));
  cudaMemset(a, 0x3c, n * sizeof(float));
  cudaMemset(b, 0x3c, n * sizeof(float));
  auto step = [&] { crossfade<<<blocks, kThreads>>>(a, b, mix, 0.3f, chunk, n); };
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
