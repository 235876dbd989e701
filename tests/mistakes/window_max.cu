// Pooling of plain bytes loads neighbours one by one; the twin loads 16 bytes.
#include "support.h"

__global__ void pool(const unsigned char* in, unsigned char* out, int width, int window) {
  const int x = blockIdx.x * 256 + threadIdx.x, y = blockIdx.y;
  int most = 0;
  for (int row = 0; row < 2; row++) {
    for (int column = 0; column < 2; column++)
      most = max(most, in[(window * y + row) * width + 2 * x + column]);
  }
  out[y * (width / 2) + x] = most;
}

__device__ unsigned pool_words(unsigned left, unsigned right) {
  return __vmaxu4(__byte_perm(left, right, 0x6420), __byte_perm(left, right, 0x7531));
}

__global__ void pool_eight(const uint4* in, uint2* out, int width) {
  const int x = blockIdx.x * 256 + threadIdx.x, y = blockIdx.y;
  const uint4 a = in[2 * y * width + x], b = in[(2 * y + 1) * width + x];
  out[y * width + x] = {__vmaxu4(pool_words(a.x, a.y), pool_words(b.x, b.y)),
                        __vmaxu4(pool_words(a.z, a.w), pool_words(b.z, b.w))};
}

int main(int argc, char** argv) {
  const bool good = is_good(argc, argv);
  const int side = 16384;
  auto *in = on_gpu<unsigned char>(side * side), *out = on_gpu<unsigned char>(side * side / 4);
  report([&] {
    if (good)
      pool_eight<<<dim3(side / 4096, side / 2), 256>>>((uint4*)in, (uint2*)out, side / 16);
    else
      pool<<<dim3(side / 512, side / 2), 256>>>(in, out, side, 2);
  });
}
