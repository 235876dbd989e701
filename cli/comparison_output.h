#pragma once

#include "analyzers/compare/comparison.h"
#include "cli/gate.h"

namespace bwprobe::cli {

// Writes the report, and gives the exit status by its new findings.
int deliver_comparison(const Comparison& comparison, const std::string& format, const Gate& gate,
                       const Options& options);

}  // namespace bwprobe::cli
