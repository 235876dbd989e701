#pragma once

#include <string>

#include "analyzers/diagnosis.h"

// One function for each format. The same diagnosis always gives the same bytes.

namespace bwprobe::reports {

std::string terminal_report(const Diagnosis& diagnosis, bool colour);
std::string markdown_report(const Diagnosis& diagnosis);
std::string json_report(const Diagnosis& diagnosis);

}  // namespace bwprobe::reports
