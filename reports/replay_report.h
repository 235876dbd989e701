#pragma once

#include "analyzers/compare/comparison.h"
#include "analyzers/replay/verdict.h"
#include "reports/layout.h"

namespace bwprobe::reports {

// Without rows, unless it is of a replay with several candidates.
Table candidate_table(const Comparison& comparison);

std::string json_report(const Snapshot& snapshot, const std::string& file,
                        const ReplayOutcome& outcome);

// In place of a report.
struct Refusal {
  const char* kind;
  std::string message;
  std::string compiler_output;
};
std::string json_report(const Refusal& refusal);

}  // namespace bwprobe::reports
