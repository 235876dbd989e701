#include "kernels/gallery/families.h"
#include "kernels/gallery/harness/data.cuh"
#include "kernels/gallery/harness/scale_vectors.cuh"
#include "kernels/gallery/harness/timing.h"

namespace bwprobe::gallery {
namespace {

constexpr std::size_t kFloats = 256 * kMebibyte / sizeof(float);

struct FirstPass;
struct SecondPass;

__global__ void scale_twice(const float4* in, float4* out, std::size_t count) {
  const std::size_t i = thread_in_grid();
  if (i < count) out[i] = scaled(scaled(in[i]));
}

// Each kernel is at its ceiling, and half of their bytes are a result that only the second needs.
void broken(const Run& run) {
  const Arrays arrays(kFloats);
  const Buffer<float> between = poisoned<float>(kFloats);
  const double ms = time_on_gpu([&] {
    launch_scale<FirstPass>(arrays.in.data(), between.data(), kFloats);
    launch_scale<SecondPass>(between.data(), arrays.out.data(), kFloats);
  });
  expect_scaled(arrays.out, kFactor * kFactor);
  run.report_time(ms);
}

void fixed(const Run& run) {
  const Arrays arrays(kFloats);
  const double ms = time_on_gpu([&] {
    scale_twice<<<blocks_for(arrays.vectors()), kBlockThreads>>>(
        reinterpret_cast<const float4*>(arrays.in.data()),
        reinterpret_cast<float4*>(arrays.out.data()), arrays.vectors());
  });
  expect_scaled(arrays.out, kFactor * kFactor);
  run.report_time(ms);
}

}  // namespace

Family two_passes_family() {
  return {"two-passes",
          {Size::kLarge},
          {
              {"broken", broken, finding("unfused-kernels"),
               "Passes a result from one kernel to the next through memory"},
              {"fixed", fixed, kFinalFix, "Keeps it in registers, in one kernel"},
          }};
}

}  // namespace bwprobe::gallery
