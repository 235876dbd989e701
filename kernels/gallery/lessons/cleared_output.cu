#include "kernels/gallery/families.h"
#include "kernels/gallery/harness/data.cuh"
#include "kernels/gallery/harness/scale_vectors.cuh"
#include "kernels/gallery/harness/timing.h"

namespace bwprobe::gallery {
namespace {

constexpr std::size_t kFloats = 256 * kMebibyte / sizeof(float);

template <bool kClears>
struct Clears;

// The kernel writes every element, so nothing ever reads the zeros.
template <bool kClears>
void fill_output(const Run& run) {
  const Arrays arrays(kFloats);
  const double ms = time_on_gpu([&] {
    if (kClears) check(cudaMemsetAsync(arrays.out.data(), 0, arrays.out.bytes()));
    launch_scale<Clears<kClears>>(arrays.in.data(), arrays.out.data(), kFloats);
  });
  expect_scaled(arrays.out, kFactor);
  run.report_time(ms);
}

}  // namespace

Family cleared_output_family() {
  return {"cleared-output",
          {Size::kLarge},
          {
              {"broken", fill_output<true>, finding("dead-store"),
               "Clears the output before each launch"},
              {"fixed", fill_output<false>, kFinalFix, "Leaves it as it is"},
          }};
}

}  // namespace bwprobe::gallery
