#pragma once

#include "analyzers/replay/plans.h"

namespace bwprobe::test {

inline std::vector<ReplayPlan> plans_for(const Capture& capture, View view,
                                         Thoroughness thoroughness = Thoroughness::kBrief) {
  const Selection all;
  return plan_replays(Analysis(capture), {&all, 1}, view, thoroughness);
}

// That of the first process. Empty if there is nothing to replay.
inline ReplayPlan plan_for(const Capture& capture, View view,
                           Thoroughness thoroughness = Thoroughness::kBrief) {
  const std::vector<ReplayPlan> plans = plans_for(capture, view, thoroughness);
  return plans.empty() ? ReplayPlan() : plans[0];
}

}  // namespace bwprobe::test
