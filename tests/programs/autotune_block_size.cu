// Right: one candidate block size is invalid, but the tuner checks the launch, says so and goes on.
#include <cstdio>
#include <limits>

constexpr int kQuads = 1 << 24;

__global__ void rectify(float4* activations) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float4 a = activations[i];
  activations[i] = make_float4(fabsf(a.x), fabsf(a.y), fabsf(a.z), fabsf(a.w));
}

int main() {
  float4* activations;
  cudaMalloc(&activations, kQuads * sizeof(float4));
  cudaMemset(activations, 0xbf, kQuads * sizeof(float4));
  cudaEvent_t start, stop;
  cudaEventCreate(&start);
  cudaEventCreate(&stop);

  int best_block = 0;
  float best_ms = std::numeric_limits<float>::max();
  for (const int block : {2048, 512, 256, 128}) {
    rectify<<<kQuads / block, block>>>(activations);
    if (const cudaError_t error = cudaGetLastError()) {
      std::printf("block=%-4d skipped: %s\n", block, cudaGetErrorString(error));
      continue;
    }
    cudaEventRecord(start);
    for (int run = 0; run < 5; ++run) rectify<<<kQuads / block, block>>>(activations);
    cudaEventRecord(stop);
    cudaEventSynchronize(stop);
    float ms;
    cudaEventElapsedTime(&ms, start, stop);
    std::printf("block=%-4d time_ms=%.4f\n", block, ms / 5);
    if (ms < best_ms) {
      best_ms = ms;
      best_block = block;
    }
  }
  std::printf("chose block=%d\n", best_block);
  return best_block == 0;
}
