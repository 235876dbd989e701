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

// A later run that is started before its plan is known. It waits before it uses the GPU.
class EarlyViewRun {
 public:
  // Of the plan, only the view and its libraries count.
  EarlyViewRun(Plan plan, const std::filesystem::path& guest_library,
               std::filesystem::path directory, ChildOptions child);

  [[nodiscard]] const Child& child() const { return *child_; }

  // Lets it use the GPU, up to the first launch that this plan would sample.
  void let_prepare(Plan provisional);

  // Goes on as run_view() does, up to its last sample.
  ViewRun finish(const Plan& plan, ChildOptions child, Capture& capture);

 private:
  std::filesystem::path directory_;
  Descriptor at_context_;
  Descriptor at_first_sample_;
  std::optional<Child> child_;  // Last, so that it is killed before the holds would let it go.
};

}  // namespace bwprobe
