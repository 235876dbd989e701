// Correct: a persistent kernel with one block per SM. Occupancy is 25%, but eight 16-byte loads per
// thread keep 64 KB in flight on each SM.
#include <cstdio>

constexpr int kThreads = 512, kLoads = 8, kTile = kThreads * kLoads;

__device__ float4 saturate4(float4 v) {
  return make_float4(__saturatef(v.x), __saturatef(v.y), __saturatef(v.z), __saturatef(v.w));
}

__global__ void __launch_bounds__(kThreads, 1)
    clamp_colors(const float4* in, float4* out, int tiles) {
  for (int tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
    int base = tile * kTile + threadIdx.x;
    float4 v[kLoads];
    for (int k = 0; k < kLoads; k++) v[k] = in[base + k * kThreads];
    for (int k = 0; k < kLoads; k++) out[base + k * kThreads] = saturate4(v[k]);
  }
}

int main() {
  const int tiles = 8192, n = tiles * kTile, reps = 10;
  int sms;
  cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0);
  float4 *in, *out;
  cudaMalloc(&in, n * sizeof(float4));
  cudaMalloc(&out, n * sizeof(float4));
  cudaMemset(in, 0x3c, n * sizeof(float4));
  auto step = [&] { clamp_colors<<<sms, kThreads>>>(in, out, tiles); };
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
