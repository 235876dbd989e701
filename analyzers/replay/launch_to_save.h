#pragma once

#include "analyzers/analysis.h"

// Which launch a snapshot holds.

namespace bwprobe {

struct LaunchToSave {
  std::string name;
  LaunchKey key;
  PlaceInProgram program;
  std::string obstacle;  // Completes "it cannot be replayed: ...". Empty if there is none.
};

// A warm, typical launch of the kernel.
LaunchToSave launch_to_save(const Analysis& analysis, const Scope& scope,
                            const KernelProfile& kernel);

struct LaunchOfFinding {
  Finding finding;
  LaunchToSave launch;
  KernelShape shape;
  std::uint64_t writing_blocks = 0;  // About; 0 if it is not known.

  [[nodiscard]] bool is_about(const Finding& other) const {
    return key_of(finding) == key_of(other) && finding.range == other.range;
  }
};

// For each finding that is wanted, is not ignored, and is about a kernel of the program's own.
std::vector<LaunchOfFinding> launches_of_findings(const Analysis& analysis,
                                                  const Selection& selection,
                                                  bool (*is_wanted)(const Finding&));

}  // namespace bwprobe
