// The grid is fixed at 40 blocks, which leaves most SMs idle. The twin sizes it from the data.
#include <cstdio>
#include <cstring>

__global__ void descend(float* weight, const float* gradient, float rate, float decay, int n) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    weight[i] -= rate * (gradient[i] + decay * weight[i]);
  }
}

int main(int argc, char** argv) {
  const bool good = argc > 1 && !strcmp(argv[1], "good");
  const int n = 1 << 26, blocks = good ? n / 512 : 40, reps = 10;
  float *weight, *gradient;
  cudaMalloc(&weight, n * sizeof(float));
  cudaMalloc(&gradient, n * sizeof(float));
  cudaMemset(weight, 0x3c, n * sizeof(float));
  cudaMemset(gradient, 0x3c, n * sizeof(float));
  auto step = [&] { descend<<<blocks, 512>>>(weight, gradient, 1e-3f, 1e-2f, n); };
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
