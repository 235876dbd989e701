// A warp of a 16-wide block spans two tile rows that begin in one bank; the twin pads them by 16.
#include "support.h"

template <int kPitch>
__global__ void filter(const float* in, float* out) {
  __shared__ float tile[8][kPitch];
  const size_t first = (size_t{blockIdx.x} * 8 + threadIdx.y) * 160 + threadIdx.x;
  for (int k = 0; k < 10; k++) tile[threadIdx.y][threadIdx.x + 16 * k] = in[first + 16 * k];
  __syncthreads();
  for (int k = 0; k < 9; k++) {
    float sum = 0;
    for (int tap = 0; tap < 16; tap++)
      sum += (tap + 1) * tile[threadIdx.y][threadIdx.x + 16 * k + tap];
    out[first + 16 * k] = sum;
  }
}

int main(int argc, char** argv) {
  const bool good = is_good(argc, argv);
  const int blocks = 1 << 15;
  float *in = on_gpu<float>(blocks * 1280), *out = on_gpu<float>(blocks * 1280);
  report([&] { (good ? filter<176> : filter<160>)<<<blocks, dim3(16, 8)>>>(in, out); });
}
