#include "kernels/gallery/families.h"
#include "kernels/gallery/harness/data.cuh"
#include "kernels/gallery/harness/scale_vectors.cuh"
#include "kernels/gallery/harness/timing.h"

namespace bwprobe::gallery {
namespace {

constexpr int kItems = 16;

// The blocks that fill an SM. The compiler ignores launch bounds that ask for more.
#if __CUDA_ARCH__ == 750
constexpr int kMostBlocksPerSm = 4;
#elif __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000
constexpr int kMostBlocksPerSm = 8;
#else
constexpr int kMostBlocksPerSm = 6;
#endif

enum class Occupancy { kForced, kFree };

// Forcing full occupancy leaves a thread as few as 32 registers for its 64 floats. The rest spill
// to local memory, which is as far away as global memory. Left free, fewer threads do better.
template <Occupancy kOccupancy>
__global__ void __launch_bounds__(kBlockThreads,
                                  kOccupancy == Occupancy::kForced ? kMostBlocksPerSm : 1)
    scale_batch(const float4* in, float4* out) {
  float4 batch[kItems];
#pragma unroll
  for (int k = 0; k < kItems; ++k) batch[k] = in[interleaved_index(k, kItems)];
#pragma unroll
  for (int k = 0; k < kItems; ++k) out[interleaved_index(k, kItems)] = scaled(batch[k]);
}

template <Occupancy kOccupancy>
void scale_with(const Run& run) {
  const Arrays arrays(kLargeFloats);
  const unsigned blocks = blocks_for(arrays.vectors(), kBlockThreads * kItems);
  const double ms = time_on_gpu([&] {
    scale_batch<kOccupancy>
        <<<blocks, kBlockThreads>>>(arrays.in.as<float4>(), arrays.out.as<float4>());
  });
  expect_scaled(arrays.out, kFactor);
  run.report(ms, arrays.bytes_moved());
}

}  // namespace

Family register_spill_family() {
  return {"register-spill",
          {Size::kLarge},
          {
              {"broken", scale_with<Occupancy::kForced>, finding("local-memory"),
               "Launch bounds leave too few registers for 64 live floats"},
              {"fixed", scale_with<Occupancy::kFree>, kFinalFix,
               "Lets the compiler use the registers that it needs"},
          }};
}

}  // namespace bwprobe::gallery
