#include <cmath>
#include <utility>

#include "kernels/gallery/families.h"
#include "kernels/gallery/harness/data.cuh"
#include "kernels/gallery/harness/scale_vectors.cuh"
#include "kernels/gallery/harness/timing.h"

namespace bwprobe::gallery {
namespace {

constexpr std::size_t kFloats = 256 * kMebibyte / sizeof(float);

template <bool kCopies>
struct CopiesBack;

// The next step needs this one's result as its input, and does not care in which buffer it lies.
template <bool kCopies>
void iterate(const Run& run) {
  const Arrays arrays(kFloats);
  const Buffer<float>* state = &arrays.in;
  const Buffer<float>* next = &arrays.out;
  const double ms = time_on_gpu([&] {
    launch_scale<CopiesBack<kCopies>>(state->data(), next->data(), kFloats);
    if (kCopies) {
      check(cudaMemcpyAsync(state->data(), next->data(), next->bytes(), cudaMemcpyDeviceToDevice));
    } else {
      std::swap(state, next);
    }
  });
  constexpr int kStepsWithWarmUp = kRepeats + 1;
  expect_scaled(*state, static_cast<float>(std::pow(double{kFactor}, kStepsWithWarmUp)));
  run.report_time(ms);
}

}  // namespace

Family copy_back_family() {
  return {"copy-back",
          {Size::kLarge},
          {
              {"broken", iterate<true>, finding("needless-copy"),
               "Copies each step's result back over its input"},
              {"fixed", iterate<false>, kFinalFix, "Swaps the two pointers"},
          }};
}

}  // namespace bwprobe::gallery
