#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <variant>

#include "capture/capture.h"
#include "probe/plan.h"

// Where the parts of bwprobe and of CUDA are on this machine.

namespace bwprobe {

class Installation {
 public:
  // The one that the running executable belongs to.
  static Installation of_this_program();
  explicit Installation(std::filesystem::path parts) : parts_(std::move(parts)) {}

  // These throw RecordingError if bwprobe was built without the CUDA Toolkit.
  [[nodiscard]] std::filesystem::path guest_library() const { return part("libbwprobe_guest.so"); }
  [[nodiscard]] std::filesystem::path gallery() const { return part("bwprobe-gallery"); }
  [[nodiscard]] std::filesystem::path ceilings_tool() const { return part("bwprobe-ceilings"); }

  // A plan that names the view's libraries, or why there can be none.
  [[nodiscard]] std::variant<Plan, Loss> plan_for(View view) const;

 private:
  [[nodiscard]] std::filesystem::path part(const char* name) const;

  std::filesystem::path parts_;
};

// The nvcc on PATH or in a Toolkit. Throws InputError if there is none.
std::string find_nvcc();

// Why CUDA cannot be used here, if that is so. Starting the driver takes a moment, so without
// `start_driver` only its presence is checked.
std::optional<std::string> why_no_gpu(bool start_driver);

}  // namespace bwprobe
