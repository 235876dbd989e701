#pragma once

#include <vector>

#include "analyzers/timeline/intervals.h"
#include "analyzers/timeline/work.h"
#include "capture/capture.h"

namespace bwprobe {

// How much later things happened than they would have without bwprobe. It replays the process with
// each call's cost taken out, so a cost that was hidden behind other work counts for nothing.
class TracingDelay {
 public:
  TracingDelay() = default;
  TracingDelay(const Capture& capture, const Process& process, const std::vector<Work>& work,
               const IntervalSet& overhead, IntervalSet saving);

  // Of the thread at that time or, for kNoIndex, of whichever made the latest call.
  [[nodiscard]] double on_host(Time time, std::uint32_t thread = kNoIndex) const;
  // Of the end of the call's work, or of its event.
  [[nodiscard]] double on_gpu(const Call& call) const { return delays_[&call - calls_.data()].gpu; }
  // What it added to the host's time since the call before.
  [[nodiscard]] double cost_of(const Call& call) const {
    return delays_[&call - calls_.data()].cost;
  }
  [[nodiscard]] double added_during(const IntervalSet& intervals) const;

 private:
  class Replay;
  struct Delays {
    double host = 0;  // When the call returned.
    double gpu = 0;
    double cost = 0;
  };

  std::span<const Call> calls_;
  std::vector<Delays> delays_;
  IntervalSet saving_;
};

}  // namespace bwprobe
