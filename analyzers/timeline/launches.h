#pragma once

#include <functional>

#include "analyzers/timeline/timeline.h"
#include "capture/replay_plan.h"

namespace bwprobe {

// One run of a kernel, with what names it in samples and in the journal.
struct TimelineLaunch {
  const Work* work;
  const KernelGroup* group;
  std::uint64_t ordinal;
  std::uint32_t nth;

  [[nodiscard]] Pick pick() const;
};

// From the process's first launch to the last one of `last`.
void for_each_launch(const Timeline& timeline, const Work& last,
                     const std::function<void(const TimelineLaunch&)>& visit);

}  // namespace bwprobe
