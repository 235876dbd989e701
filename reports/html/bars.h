#pragma once

#include "analyzers/diagnosis.h"
#include "reports/html/markup.h"

namespace bwprobe::reports::html {

// A row with a bar that is `share` of the full length. `tone` is a class of the style sheet.
Markup bar(const Markup& label, double share, std::string_view tone, const Markup& value);

// Two times on one scale.
struct LabelledTime {
  std::string_view label;
  double time = 0;
  std::string_view tone;
};
Markup time_bars(const LabelledTime& first, const LabelledTime& second);

// A kernel's bandwidth, where the full length is its ceiling. An empty `tone` follows its verdict.
Markup ceiling_bar(const Markup& label, const KernelRow& row, std::string_view tone = "");

}  // namespace bwprobe::reports::html
