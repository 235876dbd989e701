#pragma once

#include "analyzers/chart/chart.h"
#include "reports/html/kernel_list.h"
#include "reports/html/plot.h"

namespace bwprobe::reports::html {

// Draws charts. Only what one of the diagnosis's findings is about looks faulty.
class Timelines {
 public:
  Timelines(const Diagnosis& diagnosis, const std::vector<Chart>& charts,
            const KernelList& kernels);

  // The processes on one axis, around their timers or else around their work.
  [[nodiscard]] Markup overview() const;
  // A timer drawn over the work that it missed, if that is what the finding is about.
  [[nodiscard]] Markup close_up(const Finding& finding) const;

 private:
  // A chart's labels as this page names and draws them.
  struct Styled {
    const Chart& chart;
    std::vector<Chart::Label> labels;
    std::vector<Tone> tones;
  };

  std::vector<Styled> charts_;
};

}  // namespace bwprobe::reports::html
