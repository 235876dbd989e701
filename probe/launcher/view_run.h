#pragma once

#include <filesystem>

#include "capture/capture.h"
#include "probe/launcher/child.h"
#include "probe/plan.h"

namespace bwprobe {

struct ViewRun {
  ChildResult child;
  std::vector<LaunchKey> unfinished;  // Targets that were being sampled when the run ended.

  [[nodiscard]] bool has_hung() const {
    return child.ending == Ending::kTimedOut && !unfinished.empty();
  }
};

// Runs the program once with the guest library in it, and adds what its processes recorded to
// `capture`. `directory` is created, and removed again.
ViewRun run_view(const Plan& plan, bool stop_when_sampled,
                 const std::filesystem::path& guest_library, const std::filesystem::path& directory,
                 ChildOptions child, Capture& capture);

}  // namespace bwprobe
