#include "kernels/gallery/families.h"
#include "kernels/gallery/harness/data.cuh"
#include "kernels/gallery/harness/scale_vectors.cuh"
#include "kernels/gallery/harness/stream.h"
#include "kernels/gallery/harness/timing.h"

namespace bwprobe::gallery {
namespace {

struct EventsElsewhere;
struct EventsAlongside;

// An event marks a point in its own stream. These two are in a stream with nothing to wait for.
void broken(const Run& run) {
  const Arrays arrays(kLargeFloats);
  const NonBlockingStream stream;
  const auto launch = [&] {
    launch_scale<EventsElsewhere>(arrays.in.data(), arrays.out.data(), kLargeFloats, stream.get());
  };
  warm_up(launch);

  double ms = 0;
  {
    const Range range(Phase::kMeasurement);
    Event start, stop;
    start.record();
    for (int i = 0; i < kRepeats; ++i) launch();
    stop.record();
    ms = stop.milliseconds_since(start) / kRepeats;
    finish_gpu_work();
  }
  expect_scaled(arrays.out, kFactor);
  run.report(ms, arrays.bytes_moved());
}

void fixed(const Run& run) {
  const Arrays arrays(kLargeFloats);
  const NonBlockingStream stream;
  const auto launch = [&] {
    launch_scale<EventsAlongside>(arrays.in.data(), arrays.out.data(), kLargeFloats, stream.get());
  };
  const double ms = time_on_gpu(launch, kRepeats, stream.get());
  expect_scaled(arrays.out, kFactor);
  run.report(ms, arrays.bytes_moved());
}

}  // namespace

Family wrong_stream_family() {
  return {"wrong-stream",
          {Size::kLarge},
          {
              {"broken", broken, finding("event-wrong-stream"),
               "Records the events on the default stream, and launches on another"},
              {"fixed", fixed, kFinalFix, "Records the events on the kernel's stream"},
          }};
}

}  // namespace bwprobe::gallery
