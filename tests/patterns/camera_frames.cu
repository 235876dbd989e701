// The host fills a mapped frame, and several launches then read it over PCIe; the twin copies each
// frame to the GPU first.
#include "fill.h"

__global__ void expose(const float4* frame, float4* out, float gain) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  const float4 pixel = frame[i];
  out[i] = {pixel.x * gain, pixel.y * gain, pixel.z * gain, pixel.w};
}

int main(int argc, char** argv) {
  const bool good = is_good(argc, argv);
  constexpr unsigned kPixels = 1 << 21, kExposures = 6;
  float4* mapped;
  cudaHostAlloc(&mapped, kPixels * sizeof(float4), cudaHostAllocMapped);
  float4 *copy = on_gpu<float4>(kPixels), *out = on_gpu<float4>(kExposures * kPixels);
  report([&] {
    mapped[0].x += 1;
    if (good) cudaMemcpyAsync(copy, mapped, kPixels * sizeof(float4), cudaMemcpyHostToDevice);
    for (unsigned stop = 0; stop < kExposures; ++stop)
      expose<<<kPixels / 256, 256>>>(good ? copy : mapped, out + stop * kPixels, 1 << stop);
    cudaDeviceSynchronize();
  });
}
