// Correct: a softmax with one warp per row. Warps are a row apart, but their lanes are adjacent,
// and the unrolled array stays in registers.
#include <cstdio>

constexpr int kCols = 512, kPerLane = kCols / 32;

__global__ void softmax(const float* in, float* out) {
  int row = (blockIdx.x * blockDim.x + threadIdx.x) / 32, base = row * kCols + threadIdx.x % 32;
  float v[kPerLane], top = -INFINITY, sum = 0;
  for (int k = 0; k < kPerLane; k++) v[k] = in[base + 32 * k];
  for (int k = 0; k < kPerLane; k++) top = fmaxf(top, v[k]);
  for (int d = 16; d > 0; d /= 2) top = fmaxf(top, __shfl_xor_sync(~0u, top, d));
  for (int k = 0; k < kPerLane; k++) v[k] = __expf(v[k] - top);
  for (int k = 0; k < kPerLane; k++) sum += v[k];
  for (int d = 16; d > 0; d /= 2) sum += __shfl_xor_sync(~0u, sum, d);
  float scale = 1 / sum;
  for (int k = 0; k < kPerLane; k++) out[base + 32 * k] = v[k] * scale;
}

int main() {
  const int rows = 3 << 16, n = rows * kCols, reps = 10;
  float *in, *out;
  cudaMalloc(&in, n * sizeof(float));
  cudaMalloc(&out, n * sizeof(float));
  cudaMemset(in, 0x3c, n * sizeof(float));
  auto step = [&] { softmax<<<rows / 8, 256>>>(in, out); };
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
