#include "kernels/gallery/families.h"
#include "kernels/gallery/harness/data.cuh"
#include "kernels/gallery/harness/scale_vectors.cuh"
#include "kernels/gallery/harness/timing.h"

namespace bwprobe::gallery {
namespace {

constexpr std::size_t kFloats = 256 * kMebibyte / sizeof(float);

template <bool kInsideTimer>
struct Flush;

// Overwriting a large buffer empties L2, and takes about as long as the kernel does.
template <bool kInsideTimer>
void time_cold(const Run& run) {
  const Arrays arrays(kFloats);
  const Buffer<float> scratch = poisoned<float>(kFloats);
  const auto flush = [&] { check(cudaMemsetAsync(scratch.data(), 0, scratch.bytes())); };
  const auto launch = [&] {
    launch_scale<Flush<kInsideTimer>>(arrays.in.data(), arrays.out.data(), kFloats);
  };
  warm_up([&] { flush(), launch(); });

  double ms = 0;
  {
    const Range range(Phase::kMeasurement);
    Event start, stop;
    for (int i = 0; i < kRepeats; ++i) {
      if (!kInsideTimer) flush();
      start.record();
      if (kInsideTimer) flush();
      launch();
      stop.record();
      ms += stop.milliseconds_since(start) / kRepeats;
    }
  }
  expect_scaled(arrays.out, kFactor);
  run.report(ms, arrays.bytes_moved());
}

}  // namespace

Family timed_flush_family() {
  return {"timed-flush",
          {Size::kLarge},
          {
              {"broken", time_cold<true>, finding("flush-in-timer"),
               "Flushes L2 after the start event"},
              {"fixed", time_cold<false>, kFinalFix, "Flushes it before"},
          }};
}

}  // namespace bwprobe::gallery
