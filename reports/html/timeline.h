#pragma once

#include <set>

#include "analyzers/chart/chart.h"
#include "reports/html/markup.h"

namespace bwprobe::reports::html {

// Draws charts. Only what one of the diagnosis's findings is about looks faulty.
class Timelines {
 public:
  using Findings = std::set<std::string>;  // Their keys.

  Timelines(const Diagnosis& diagnosis, const std::vector<Chart>& charts);

  // Each process, around its timers or else around its work.
  [[nodiscard]] Markup overview() const;
  // A timer drawn over the work that it missed, if that is what the finding is about.
  [[nodiscard]] Markup close_up(const Finding& finding) const;

 private:
  const std::vector<Chart>& charts_;
  Findings findings_;
};

}  // namespace bwprobe::reports::html
