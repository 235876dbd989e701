#include "kernels/gallery/families.h"
#include "kernels/gallery/harness/data.cuh"
#include "kernels/gallery/harness/scale_vectors.cuh"
#include "kernels/gallery/harness/timing.h"

namespace bwprobe::gallery {
namespace {

// A grid-stride loop is right on any grid, which hides that a small one leaves most SMs idle.
template <unsigned kBlocks>
__global__ void scale_grid_stride(const float4* in, float4* out, std::size_t count) {
  for (std::size_t i = thread_in_grid(); i < count; i += threads_in_grid()) out[i] = scaled(in[i]);
}

template <unsigned kBlocks>
void scale_on_grid(const Run& run, int repeats) {
  const Arrays arrays(kLargeFloats);
  const auto launch = [&] {
    scale_grid_stride<kBlocks><<<kBlocks, kBlockThreads>>>(
        arrays.in.as<float4>(), arrays.out.as<float4>(), arrays.vectors());
  };
  const double ms = time_on_gpu(launch, repeats);
  expect_scaled(arrays.out, kFactor);
  run.report(ms, arrays.bytes_moved());
}

void broken(const Run& run) { scale_on_grid<16>(run, kFewRepeats); }

void fixed(const Run& run) { scale_on_grid<blocks_for(kLargeFloats / 4)>(run, kRepeats); }

}  // namespace

Family small_grid_family() {
  return {"small-grid",
          {Size::kLarge},
          {
              {"broken", broken, finding("small-grid"), "A grid-stride loop on 16 blocks"},
              {"fixed", fixed, kFinalFix, "The same loop, on a grid that covers the data"},
          }};
}

}  // namespace bwprobe::gallery
