#include <array>

#include "kernels/gallery/families.h"
#include "kernels/gallery/harness/data.cuh"
#include "kernels/gallery/harness/scale_vectors.cuh"
#include "kernels/gallery/harness/timing.h"

namespace bwprobe::gallery {
namespace {

constexpr int kSteps = 32;
constexpr std::size_t kSliceFloats = 32 * kMebibyte / sizeof(float);
constexpr std::size_t kSliceBytes = kSliceFloats * sizeof(float);

template <bool kEachStep>
struct ReadsBack;

// While the host waits for a value it queues nothing, so the GPU then waits for the host.
template <bool kEachStep>
void log_first_values(const Run& run) {
  const Arrays arrays(kSteps * kSliceFloats);
  std::array<float, kSteps> log{};
  const auto step = [&](int index) {
    float* slice = arrays.out.data() + index * kSliceFloats;
    launch_scale<ReadsBack<kEachStep>>(arrays.in.data() + index * kSliceFloats, slice,
                                       kSliceFloats);
    if (kEachStep) {
      check(cudaMemcpy(&log.at(index), slice, sizeof(float), cudaMemcpyDeviceToHost));
    } else if (index == kSteps - 1) {
      check(cudaMemcpy2D(log.data(), sizeof(float), arrays.out.data(), kSliceBytes, sizeof(float),
                         kSteps, cudaMemcpyDeviceToHost));
    }
  };
  const double ms = time_on_host(step, kSteps);
  expect_scaled(arrays.out, kFactor);
  run.report_time(ms);
}

}  // namespace

Family read_back_family() {
  return {"read-back",
          {Size::kLarge},
          {
              {"broken", log_first_values<true>, finding("sync-in-loop"),
               "Reads a value back after every step"},
              {"fixed", log_first_values<false>, kFinalFix, "Reads them all back after the last"},
          }};
}

}  // namespace bwprobe::gallery
