#pragma once

#include "analyzers/scope/scope.h"

namespace bwprobe {

// The kernels and copies that no recorded call asked for: the net under every call that the probe
// does not know.
struct UnrecordedWork {
  double share = 0;  // Of the GPU's work.
  std::map<const Timeline*, IntervalSet> when;

  // With less, it could not move a figure much.
  [[nodiscard]] bool is_noticeable() const { return share > 0.01; }
  [[nodiscard]] std::string describe() const;
};

UnrecordedWork unrecorded_work_in(const Scope& scope);

}  // namespace bwprobe
