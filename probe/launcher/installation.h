#pragma once

#include <filesystem>
#include <variant>

#include "capture/capture.h"
#include "probe/launcher/spawn.h"
#include "probe/plan.h"

// Where the parts of bwprobe are on this machine.

namespace bwprobe {

enum class Replayer : std::uint8_t { kAddresses, kCounters, kSnapshot, kChecks };

class Installation {
 public:
  // The one that the running executable belongs to.
  static Installation of_this_program();
  // Of its two sets of programs, if it has two, it uses the newest that this driver can run.
  explicit Installation(std::filesystem::path parts, std::uint32_t driver_version = UINT32_MAX);

  // These throw RecordingError if bwprobe was built without the CUDA Toolkit.
  [[nodiscard]] std::filesystem::path guest_library() const;
  [[nodiscard]] std::filesystem::path pace_program() const { return part("bwprobe-pace"); }
  [[nodiscard]] std::filesystem::path trial_program() const { return part("bwprobe-trial"); }
  [[nodiscard]] std::filesystem::path ceilings_tool() const { return part("bwprobe-ceilings"); }
  [[nodiscard]] std::filesystem::path edit_runner() const { return part("bwprobe-edits"); }
  // Also if it was built without the gallery.
  [[nodiscard]] std::filesystem::path gallery() const;

  // One that names the timeline's libraries. Throws RecordingError if they are missing.
  [[nodiscard]] Plan plan() const;
  // How to start it, or why that cannot be done.
  [[nodiscard]] std::variant<Spawn, Loss> replayer(Replayer which) const;

 private:
  [[nodiscard]] std::filesystem::path part(const char* name) const;

  std::filesystem::path root_;
  std::filesystem::path parts_;
};

}  // namespace bwprobe
