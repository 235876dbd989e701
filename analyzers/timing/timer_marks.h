#pragma once

#include "analyzers/timeline/timeline.h"

namespace bwprobe {

// When the program's own code read a clock, or recorded an event that it timed with. Work on the
// two sides of such a moment may be measured apart, and is then meant to be apart.
class TimerMarks {
 public:
  explicit TimerMarks(const Timeline& timeline) {
    for (const ClockRead& read : timeline.process->clock_reads) {
      if (timeline.location_of(read.site)) times_.push_back(read.time);
    }
    for (const EventPair& pair : timeline.event_pairs)
      times_.insert(times_.end(), {pair.start->start, pair.stop->start});
    std::ranges::sort(times_);
  }

  [[nodiscard]] bool lie_between(const Call& first, const Call& second) const {
    const auto next = std::ranges::upper_bound(times_, first.start);
    return next != times_.end() && *next < second.start;
  }

 private:
  std::vector<Time> times_;
};

}  // namespace bwprobe
