#pragma once

#include "analyzers/replay/sampling_plan.h"
#include "capture/replay_plan.h"

// What to replay of the program's calls. There is a plan for each process and GPU that has a part.

namespace bwprobe {

// A brief replay leaves out the middle of long loops. It reaches its launches sooner, but they may
// then meet other data.
enum class Thoroughness : bool { kBrief, kWhole };

// Given what the capture holds so far. The plans for the counters also time the launches that have
// only their addresses sampled, and do just that if the recording did not ask for counters.
std::vector<ReplayPlan> plan_replays(const Analysis& analysis,
                                     std::span<const Selection> selections, View view,
                                     Thoroughness thoroughness, Round round = Round::kFirst);

// Whole ones, which sample just these.
std::vector<ReplayPlan> plan_replays(const Analysis& analysis, const std::set<LaunchKey>& launches);

// Whether a launch faulted, hung or took another time than in the program.
bool has_gone_astray(const Analysis& analysis);

}  // namespace bwprobe
