#pragma once

#include "analyzers/compare/comparison.h"
#include "reports/text.h"

// Wording and tables that the formats of a comparison share.

namespace bwprobe::reports {

const char* name_of(Status status);

// "old -> new" for a kernel that was renamed.
std::string name_of(const KernelChange& change);

// "1 new finding, 2 fixed", or that there are none.
std::string summarize(const Comparison& comparison);

// The sentences that follow a replay's headline.
std::vector<std::string> details_of(const Comparison& comparison);

// That of the capture which the finding comes from.
const Recording& recording_of(const FindingChange& change, const Comparison& comparison);

// For a comparison with a step: the whole of it, then by line or module.
Table step_table(const StepChange& step);
Table part_table(const StepChange& step);

Table time_table(const Comparison& comparison);
Table kernel_table(const Comparison& comparison);
// For a paired kernel.
Table metric_table(const KernelChange& change);

// The paired kernels whose metrics deserve a table: the few that changed most or, where the step
// has no parts to list, the heaviest.
std::vector<const KernelChange*> kernels_in_detail(const Comparison& comparison);

// What either side could not check, each saying which.
std::vector<Gap> gaps_of(const Comparison& comparison);

}  // namespace bwprobe::reports
