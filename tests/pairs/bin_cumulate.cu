// Each thread accumulates one 32-bin row of a shared tile, so a warp touches a column: one bank.
// The twin pads the rows to 33.
#include <cstdio>
#include <cstring>

constexpr int kBins = 32, kRows = 128;

__global__ void cumulate(const float* in, float* out, int pitch) {
  extern __shared__ float tile[];
  int t = threadIdx.x, base = blockIdx.x * kRows * kBins + t;
  int slot = t / kBins * pitch + t % kBins, jump = kRows / kBins * pitch;
  for (int k = 0; k < kBins; k++) tile[slot + k * jump] = in[base + k * kRows];
  __syncthreads();
  float sum = 0;
  for (int b = 0; b < kBins; b++) {
    sum += tile[t * pitch + b];
    tile[t * pitch + b] = sum;
  }
  __syncthreads();
  for (int k = 0; k < kBins; k++) out[base + k * kRows] = tile[slot + k * jump];
}

int main(int argc, char** argv) {
  const bool good = argc > 1 && !strcmp(argv[1], "good");
  const int rows = 3 << 20, n = rows * kBins, pitch = good ? kBins + 1 : kBins, reps = 10;
  float *in, *out;
  cudaMalloc(&in, n * sizeof(float));
  cudaMalloc(&out, n * sizeof(float));
  cudaMemset(in, 0x3c, n * sizeof(float));
  auto step = [&] {
    cumulate<<<rows / kRows, kRows, kRows * pitch * sizeof(float)>>>(in, out, pitch);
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
