#pragma once

#include <string>
#include <vector>

#include "capture/replay.h"

namespace bwprobe {

// "Same output", or how it differs. Without a full stop.
std::string describe_output(const ReplayOutcome& outcome, const Tolerance& tolerance);

// Sentences: where it differs, and what to make of that.
std::vector<std::string> explain_output(const ReplayOutcome& outcome, const Tolerance& tolerance,
                                        const SavedLaunch& launch);

// Such as "byte 4096 of parameter 2".
std::string describe_address(std::uint64_t address, const SavedLaunch& launch);

}  // namespace bwprobe
