#pragma once

#include <string>
#include <vector>

#include "analyzers/chart/chart.h"

namespace bwprobe::reports {

// In Chrome's JSON trace format, which Perfetto opens. There is one chart for each capture.
std::string trace_report(const Diagnosis& diagnosis, const std::vector<Chart>& charts);

}  // namespace bwprobe::reports
