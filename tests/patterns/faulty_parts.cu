// A loop counts a few of its elements, each with an atomic. The twin counts in a register first.
#include "fill.h"

__global__ void count_each(const float* gaps, int n, int* faulty) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    if (gaps[i] > 0.98f) atomicAdd(faulty, 1);
  }
}

__global__ void count_by_block(const float* gaps, int n, int* faulty) {
  __shared__ int of_block;
  if (threadIdx.x == 0) of_block = 0;
  __syncthreads();
  int own = 0;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
    own += gaps[i] > 0.98f;
  own = __reduce_add_sync(~0u, own);
  if (threadIdx.x % 32 == 0) atomicAdd(&of_block, own);
  __syncthreads();
  if (threadIdx.x == 0) atomicAdd(faulty, of_block);
}

int main(int argc, char** argv) {
  const int n = 1 << 26;
  const float* gaps = hashed<float>(n);
  int* faulty = hashed<int>(1);
  const auto kernel = is_good(argc, argv) ? count_by_block : count_each;
  report([&] { kernel<<<1056, 256>>>(gaps, n, faulty); });
}
