#include "kernels/gallery/families.h"
#include "kernels/gallery/harness/data.cuh"
#include "kernels/gallery/harness/timing.h"

namespace bwprobe::gallery {
namespace {

enum class Scratch { kAllThereIs, kOneTile };

// Reverses each block's tile. Shared memory that a block reserves is closed to the others, used or
// not: with one block to an SM, too few loads are in flight.
template <Scratch>
__global__ void reverse_tiles(const float4* in, float4* out) {
  extern __shared__ float4 tile[];
  tile[threadIdx.x] = in[thread_in_grid()];
  __syncthreads();
  out[thread_in_grid()] = tile[kBlockThreads - 1 - threadIdx.x];
}

template <Scratch kScratch>
void reverse_with(const Run& run) {
  const Arrays arrays(kLargeFloats);
  int shared_bytes = kBlockThreads * sizeof(float4);
  if constexpr (kScratch == Scratch::kAllThereIs) {
    const Range range(Phase::kSetUp);
    check(cudaDeviceGetAttribute(&shared_bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, 0));
    check(cudaFuncSetAttribute(reverse_tiles<kScratch>, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               shared_bytes));
  }
  const double ms = time_on_gpu([&] {
    reverse_tiles<kScratch><<<blocks_for(arrays.vectors()), kBlockThreads, shared_bytes>>>(
        arrays.in.as<float4>(), arrays.out.as<float4>());
  });
  expect_each(arrays.out, [] __device__(std::size_t i) {
    const std::size_t mirrored_vector = (i / 4) ^ (kBlockThreads - 1);
    return random_float(4 * mirrored_vector + i % 4);
  });
  run.report(ms, arrays.bytes_moved());
}

}  // namespace

Family shared_memory_hog_family() {
  return {"shared-memory-hog",
          {Size::kLarge},
          {
              {"broken", reverse_with<Scratch::kAllThereIs>, finding("low-occupancy"),
               "Each block reserves all the shared memory of its SM"},
              {"fixed", reverse_with<Scratch::kOneTile>, kFinalFix,
               "Each block reserves the 4 KiB that it uses"},
          }};
}

}  // namespace bwprobe::gallery
