// Each thread blurs a whole scanline, so neighbouring threads are a row apart. The twin gives each
// pixel a thread.
#include <cstdio>
#include <cstring>

constexpr int kWidth = 320;

__device__ float blur(const float* row, int x) {
  return 0.25f * row[max(x - 1, 0)] + 0.5f * row[x] + 0.25f * row[min(x + 1, kWidth - 1)];
}

__global__ void blur_rows(const float* in, float* out, int rows) {
  int y = blockIdx.x * blockDim.x + threadIdx.x;
  if (y >= rows) return;
  for (int x = 0; x < kWidth; x++) out[y * kWidth + x] = blur(in + y * kWidth, x);
}

__global__ void blur_pixels(const float* in, float* out) {
  int y = blockIdx.x, x = threadIdx.x;
  out[y * kWidth + x] = blur(in + y * kWidth, x);
}

int main(int argc, char** argv) {
  const bool good = argc > 1 && !strcmp(argv[1], "good");
  const int rows = 1 << 18, n = rows * kWidth, reps = 5;
  float *in, *out;
  cudaMalloc(&in, n * sizeof(float));
  cudaMalloc(&out, n * sizeof(float));
  cudaMemset(in, 0x3c, n * sizeof(float));
  auto step = [&] {
    if (good)
      blur_pixels<<<rows, kWidth>>>(in, out);
    else
      blur_rows<<<rows / 256, 256>>>(in, out, rows);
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
