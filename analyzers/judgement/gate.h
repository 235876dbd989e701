#pragma once

#include <string>
#include <vector>

#include "analyzers/finding.h"

// Which findings fail a build.

namespace bwprobe {

// A finding that the user accepts.
struct Accepted {
  std::string id;
  std::string kernel;  // Empty for every kernel, and for findings about none.

  [[nodiscard]] bool covers(const Finding& finding) const;
};

bool is_accepted(const Finding& finding, const std::vector<Accepted>& accepted);

inline bool trips_gate(const Finding& finding, Severity least) {
  return finding.severity >= least && !finding.is_ignored;
}

}  // namespace bwprobe
