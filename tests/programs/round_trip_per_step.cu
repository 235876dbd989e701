/* Slow: the whole state crosses the bus twice a step for one short kernel. The host memory is
   already pinned; the fix is to leave the state on the GPU. */
#include <stdio.h>
#include <string.h>
#include <time.h>

enum { BODIES = 1 << 24, STEPS = 10 };

__global__ void drift(float4* body, float dt) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float4 b = body[i];
  body[i] = make_float4(b.x + dt * b.z, b.y + dt * b.w, 0.99f * b.z, 0.99f * b.w);
}

static void step_on_gpu(float4* host, float4* device) {
  cudaMemcpy(device, host, BODIES * sizeof(float4), cudaMemcpyHostToDevice);
  drift<<<BODIES / 256, 256>>>(device, 0.01f);
  cudaMemcpy(host, device, BODIES * sizeof(float4), cudaMemcpyDeviceToHost);
}

int main(void) {
  float4 *host, *device;
  struct timespec from, to;
  if (cudaHostAlloc((void**)&host, BODIES * sizeof(float4), cudaHostAllocDefault)) return 1;
  memset(host, 0x3e, BODIES * sizeof(float4));
  cudaMalloc((void**)&device, BODIES * sizeof(float4));
  step_on_gpu(host, device);

  clock_gettime(CLOCK_MONOTONIC_RAW, &from);
  for (int step = 0; step < STEPS; step++) step_on_gpu(host, device);
  clock_gettime(CLOCK_MONOTONIC_RAW, &to);

  printf("elapsed_ns=%ld\n", (to.tv_sec - from.tv_sec) * 1000000000L + to.tv_nsec - from.tv_nsec);
  return cudaGetLastError() != cudaSuccess;
}
