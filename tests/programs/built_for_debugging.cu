// Wrong only in its flags: -G turns off device optimisation, so these helpers stay real calls.
#include <cstdio>

__device__ float mix(float from, float to, float weight) { return from + weight * (to - from); }

__device__ float4 mix(float4 from, float4 to, float weight) {
  return make_float4(mix(from.x, to.x, weight), mix(from.y, to.y, weight),
                     mix(from.z, to.z, weight), mix(from.w, to.w, weight));
}

__global__ void crossfade(float4* canvas, const float4* overlay, float weight) {
  const int pixel = blockIdx.x * blockDim.x + threadIdx.x;
  canvas[pixel] = mix(canvas[pixel], overlay[pixel], weight);
}

int main() {
  const int pixels = 4096 * 4096;
  float4 *canvas, *overlay;
  cudaMalloc(&canvas, pixels * sizeof(float4));
  cudaMalloc(&overlay, pixels * sizeof(float4));
  cudaMemset(canvas, 0, pixels * sizeof(float4));
  cudaMemset(overlay, 0x3f, pixels * sizeof(float4));
  cudaEvent_t before, after;
  cudaEventCreate(&before);
  cudaEventCreate(&after);
  crossfade<<<pixels / 256, 256>>>(canvas, overlay, 0.25f);

  cudaEventRecord(before);
  for (int frame = 0; frame < 8; ++frame) crossfade<<<pixels / 256, 256>>>(canvas, overlay, 0.25f);
  cudaEventRecord(after);
  cudaEventSynchronize(after);

  float ms;
  cudaEventElapsedTime(&ms, before, after);
  std::printf("crossfade: %.3fms/frame\n", ms / 8);
  return cudaGetLastError() != cudaSuccess;
}
