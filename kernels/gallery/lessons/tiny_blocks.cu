#include "kernels/gallery/families.h"
#include "kernels/gallery/harness/data.cuh"
#include "kernels/gallery/harness/scale_vectors.cuh"
#include "kernels/gallery/harness/timing.h"

namespace bwprobe::gallery {
namespace {

template <unsigned kThreads>
struct BlockOf;

// Blocks never share a warp, so one of 16 threads takes all 32 lanes and leaves half of them idle.
template <unsigned kThreads>
void scale_in_blocks_of(const Run& run) {
  const Arrays arrays(kLargeFloats);
  const double ms = time_on_gpu([&] {
    scale_vectors<BlockOf<kThreads>><<<blocks_for(arrays.vectors(), kThreads), kThreads>>>(
        arrays.in.as<float4>(), arrays.out.as<float4>(), arrays.vectors());
  });
  expect_scaled(arrays.out, kFactor);
  run.report(ms, arrays.bytes_moved());
}

}  // namespace

Family tiny_blocks_family() {
  return {
      "tiny-blocks",
      {Size::kLarge},
      {
          {"broken", scale_in_blocks_of<16>, finding("partial-warp-block"),
           "Blocks of 16 threads: half a warp"},
          {"fixed", scale_in_blocks_of<kBlockThreads>, kFinalFix, "Blocks of eight whole warps"},
      }};
}

}  // namespace bwprobe::gallery
