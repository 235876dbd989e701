// Correct: each sample sums 24 damped harmonics, so arithmetic sets the time and the low bandwidth
// is no fault. The arguments are small, so sinf never takes its slow path.
#include <cstdio>

__global__ void synthesize(const float* time, float* sample, int harmonics, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float t = time[i], sum = 0;
  for (int k = 1; k <= harmonics; k++) sum += expf(-0.7f * k * t) * sinf(6.2831853f * k * t);
  sample[i] = sum;
}

int main() {
  const int n = 3 << 24, reps = 10;
  float *time, *sample;
  cudaMalloc(&time, n * sizeof(float));
  cudaMalloc(&sample, n * sizeof(float));
  cudaMemset(time, 0x3c, n * sizeof(float));
  auto step = [&] { synthesize<<<n / 256, 256>>>(time, sample, 24, n); };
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
