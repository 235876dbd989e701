#pragma once

#include "analyzers/analysis.h"

namespace bwprobe {

// The second is for the addresses of long launches, once their counters are known, and then for
// the times of those that have none.
enum class Round : bool { kFirst, kAfterCounters };

// The launches that a view should sample for this selection, given what the capture holds so far.
// None if that view could not change the answer.
std::vector<LaunchKey> sampling_plan(const Analysis& analysis, View view,
                                     const Selection& selection = {}, Round round = Round::kFirst);

}  // namespace bwprobe
