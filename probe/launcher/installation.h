#pragma once

#include <filesystem>
#include <variant>

#include "capture/capture.h"
#include "probe/plan.h"

// Where the parts of bwprobe are on this machine.

namespace bwprobe {

class Installation {
 public:
  // The one that the running executable belongs to.
  static Installation of_this_program();
  explicit Installation(std::filesystem::path parts) : parts_(std::move(parts)) {}

  // These throw RecordingError if bwprobe was built without the CUDA Toolkit.
  [[nodiscard]] std::filesystem::path guest_library() const { return part("libbwprobe_guest.so"); }
  [[nodiscard]] std::filesystem::path files_library() const { return part("libbwprobe_files.so"); }
  [[nodiscard]] std::filesystem::path pace_program() const { return part("bwprobe-pace"); }
  [[nodiscard]] std::filesystem::path trial_program() const { return part("bwprobe-trial"); }
  [[nodiscard]] std::filesystem::path ceilings_tool() const { return part("bwprobe-ceilings"); }
  [[nodiscard]] std::filesystem::path replayer() const { return part("bwprobe-replayer"); }
  // Also if it was built without the gallery.
  [[nodiscard]] std::filesystem::path gallery() const;

  // A plan that names the view's libraries, or why there can be none.
  [[nodiscard]] std::variant<Plan, Loss> plan_for(View view) const;
  // That of a run which saves launches. Throws RecordingError if there can be none.
  [[nodiscard]] Plan plan_for_saving() const;

 private:
  [[nodiscard]] std::filesystem::path part(const char* name) const;

  std::filesystem::path parts_;
};

}  // namespace bwprobe
