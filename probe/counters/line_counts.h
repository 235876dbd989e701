#pragma once

#include <map>
#include <string_view>

#include "capture/samples.h"

namespace bwprobe::probe {

struct Executions {
  std::uint64_t warps = 0;
  std::uint64_t lanes = 0;
};
// Of each instruction of a kernel, by its offset.
using InstructionCounts = std::map<std::uint64_t, Executions>;

// Sums the counts by the program's own source lines.
LineSample count_lines(const LaunchKey& launch, std::string_view cubin,
                       const InstructionCounts& counts);

}  // namespace bwprobe::probe
