// ldmatrix reads rows that are 128 bytes apart; the twin pads them by 16.
#include "support.h"

template <int kPitch>
__global__ void mix(const uint4* in, uint4* out) {
  __shared__ uint4 tile[32][kPitch];
  const size_t i = size_t{blockIdx.x} * 256 + threadIdx.x;
  tile[threadIdx.x / 8][threadIdx.x % 8] = in[i];
  __syncthreads();
  uint4 sum = {};
  for (int column = 0; column < 8; column++) {
    const auto row =
        static_cast<unsigned>(__cvta_generic_to_shared(&tile[threadIdx.x % 32][column]));
    uint4 v;
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w)
                 : "r"(row));
    sum = {sum.x + v.x, sum.y + v.y, sum.z + v.z, sum.w + v.w};
  }
  out[i] = sum;
}

int main(int argc, char** argv) {
  const bool good = is_good(argc, argv);
  const int n = 1 << 24;
  uint4 *in = on_gpu<uint4>(n), *out = on_gpu<uint4>(n);
  report([&] { (good ? mix<9> : mix<8>)<<<n / 256, 256>>>(in, out); });
}
