#pragma once

#include <string>
#include <vector>

#include "analyzers/chart/chart.h"
#include "analyzers/compare/comparison.h"

// Pages that load nothing, and can be read without their one script. For `link_base`, see
// link_to().

namespace bwprobe::reports {

// There is one chart for each capture.
std::string html_report(const Diagnosis& diagnosis, const std::vector<Chart>& charts,
                        const std::string& link_base);
std::string html_comparison(const Comparison& comparison, const std::string& link_base);

}  // namespace bwprobe::reports
