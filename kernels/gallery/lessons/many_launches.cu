#include "kernels/gallery/families.h"
#include "kernels/gallery/harness/data.cuh"
#include "kernels/gallery/harness/scale_vectors.cuh"
#include "kernels/gallery/harness/timing.h"

namespace bwprobe::gallery {
namespace {

constexpr std::size_t kFloats = 128 * kMebibyte / sizeof(float);

template <int kLaunches>
struct Launches;

// A launch costs microseconds whatever it does, and DRAM moves a 32 KiB row in nanoseconds.
template <int kLaunches>
void scale_in(const Run& run) {
  constexpr std::size_t kShare = kFloats / kLaunches;
  const Arrays arrays(kFloats);
  const auto scale_share = [&](int index) {
    const std::size_t first = index * kShare;
    launch_scale<Launches<kLaunches>>(arrays.in.data() + first, arrays.out.data() + first, kShare);
  };
  const double ms = time_on_host(scale_share, kLaunches);
  expect_scaled(arrays.out, kFactor);
  run.report_time(ms);
}

}  // namespace

Family many_launches_family() {
  return {"many-launches",
          {Size::kLarge},
          {
              {"broken", scale_in<4096>, finding("launch-bound"),
               "One launch for each of 4096 short rows"},
              {"fixed", scale_in<1>, kFinalFix, "One launch for all the rows"},
          }};
}

}  // namespace bwprobe::gallery
