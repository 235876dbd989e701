// Each value passes through shared memory, though no other thread reads it, and the barriers hold
// back the next load. The twin keeps the values in registers.
#include <cstdio>
#include <cstring>

constexpr int kThreads = 512, kItems = 4;

__global__ void calibrate_staged(const float* in, float* out, float gain, float bias) {
  __shared__ float raw[kThreads], result[kThreads];
  int t = threadIdx.x, base = blockIdx.x * kThreads * kItems + t;
  for (int k = 0; k < kItems; k++) {
    raw[t] = in[base + k * kThreads];
    __syncthreads();
    result[t] = gain * raw[t] + bias;
    __syncthreads();
    out[base + k * kThreads] = result[t];
    __syncthreads();
  }
}

__global__ void calibrate(const float* in, float* out, float gain, float bias) {
  int base = blockIdx.x * kThreads * kItems + threadIdx.x;
  float raw[kItems];
  for (int k = 0; k < kItems; k++) raw[k] = in[base + k * kThreads];
  for (int k = 0; k < kItems; k++) out[base + k * kThreads] = gain * raw[k] + bias;
}

int main(int argc, char** argv) {
  const bool good = argc > 1 && !strcmp(argv[1], "good");
  const int n = 3 << 25, blocks = n / (kThreads * kItems), reps = 10;
  float *in, *out;
  cudaMalloc(&in, n * sizeof(float));
  cudaMalloc(&out, n * sizeof(float));
  cudaMemset(in, 0x3c, n * sizeof(float));
  auto step = [&] {
    (good ? calibrate : calibrate_staged)<<<blocks, kThreads>>>(in, out, 1.02f, -0.3f);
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
