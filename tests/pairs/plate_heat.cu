// Correct: a 5-point stencil in 32x8 blocks. The left and right loads are off by one element, but
// they hit in cache.
#include <cstdio>

__global__ void diffuse(const float* __restrict__ in, float* __restrict__ out, int w, int h) {
  int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y;
  if (x < 1 || y < 1 || x >= w - 1 || y >= h - 1) return;
  int i = y * w + x;
  out[i] = 0.6f * in[i] + 0.1f * (in[i - 1] + in[i + 1] + in[i - w] + in[i + w]);
}

int main() {
  const int w = 10240, h = 8000, n = w * h, reps = 10;
  float *in, *out;
  cudaMalloc(&in, n * sizeof(float));
  cudaMalloc(&out, n * sizeof(float));
  cudaMemset(in, 0x3c, n * sizeof(float));
  auto step = [&] { diffuse<<<dim3(w / 32, h / 8), dim3(32, 8)>>>(in, out, w, h); };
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
