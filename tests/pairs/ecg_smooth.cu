// The launch reserves 96 KB of shared memory for a 2 KB tile, so only two blocks fit on an SM. The
// twin asks for what it uses.
#include <cstdio>
#include <cstring>

constexpr int kThreads = 128, kTile = 4 * kThreads, kTaps = 5;

__global__ void smooth(const float* __restrict__ in, float* __restrict__ out) {
  extern __shared__ float tile[];
  int t = threadIdx.x, base = blockIdx.x * kTile;
  float halo = t < kTaps - 1 ? in[base + kTile + t] : 0.f;
  for (int k = 0; k < kTile; k += kThreads) tile[k + t] = in[base + k + t];
  if (t < kTaps - 1) tile[kTile + t] = halo;
  __syncthreads();
  for (int k = 0; k < kTile; k += kThreads) {
    float sum = 0;
    for (int j = 0; j < kTaps; j++) sum += tile[k + t + j];
    out[base + k + t] = sum * (1.f / kTaps);
  }
}

int main(int argc, char** argv) {
  const bool good = argc > 1 && !strcmp(argv[1], "good");
  const int n = 3 << 25, padded = n + kTaps - 1, reps = 10;
  const int shared = good ? (kTile + kTaps - 1) * sizeof(float) : 96 << 10;
  cudaFuncSetAttribute(smooth, cudaFuncAttributeMaxDynamicSharedMemorySize, shared);
  float *in, *out;
  cudaMalloc(&in, padded * sizeof(float));
  cudaMalloc(&out, padded * sizeof(float));
  cudaMemset(in, 0x3c, padded * sizeof(float));
  auto step = [&] { smooth<<<n / kTile, kThreads, shared>>>(in, out); };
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
