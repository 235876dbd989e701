// A sweep of block sizes over a kernel with 2-byte loads, through a header of the Toolkit; the twin
// moves 16 bytes.
#include <cuda_bf16.h>

#include "support.h"

__global__ void halve(const __nv_bfloat16* in, __nv_bfloat16* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float value = (float)in[i];
  const float half = 0.5f * value;
  out[i] = half;
}

struct alignas(16) Eight {
  __nv_bfloat16 values[8];
};

__global__ void halve_eight(const Eight* in, Eight* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  Eight eight = in[i];
  for (__nv_bfloat16& value : eight.values) value = 0.5f * (float)value;
  out[i] = eight;
}

int main(int argc, char** argv) {
  const bool good = is_good(argc, argv);
  const int n = 1 << 27;
  auto *in = on_gpu<__nv_bfloat16>(n), *out = on_gpu<__nv_bfloat16>(n);
  float best = 1e9;
  for (const int block : {32, 64, 256, 1024}) {
    best = fminf(best, time_of([&] {
                   if (good)
                     halve_eight<<<n / 8 / block, block>>>((Eight*)in, (Eight*)out);
                   else
                     halve<<<n / block, block>>>(in, out);
                 }));
  }
  printf("ms=%.5f\n", best);
}
