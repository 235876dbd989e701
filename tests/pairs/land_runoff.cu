// Correct: the lookups are scattered, but their 1 KB table stays in L1, and the streams beside them
// are coalesced.
#include <cstdio>

__global__ void classify(int* cover) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x, h = i * 2654435761u;
  cover[i] = (h ^ (h >> 15)) * 2246822519u >> 24;
}

__global__ void runoff(const int* cover, const float* share, const float* in, float* out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = in[i] * share[cover[i]];
}

int main() {
  const int n = 3 << 25, reps = 20;
  float *in, *out;
  cudaMalloc(&in, n * sizeof(float));
  cudaMalloc(&out, n * sizeof(float));
  cudaMemset(in, 0x3c, n * sizeof(float));
  float* share;
  cudaMalloc(&share, 256 * sizeof(float));
  cudaMemset(share, 0x3c, 256 * sizeof(float));
  int* cover;
  cudaMalloc(&cover, n * sizeof(int));
  classify<<<n / 256, 256>>>(cover);
  auto step = [&] { runoff<<<n / 256, 256>>>(cover, share, in, out, n); };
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
