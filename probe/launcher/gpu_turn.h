#pragma once

#include <optional>

#include "capture/device.h"
#include "probe/launcher/descriptor.h"

namespace bwprobe {

// Keeps the replays of several bwprobes on one host from each other, and from the programs of the
// other ranks of their job. The locks are on bytes of /dev/null, which they all have, so that no
// file is left.
class GpuTurn {
 public:
  // Ours is about to run.
  GpuTurn();

  // Ours has ended. Gives false if the other ranks' have not by the limit. Throws Interrupted.
  bool await_other_ranks(std::optional<Time> limit);
  // Waits for these GPUs, and has them for as long as this lives. Throws Interrupted.
  void take(const std::vector<Device>& devices);
  void give_back() { file_.reset(); }

 private:
  [[nodiscard]] bool lock(const std::string& name, short type) const;

  Descriptor file_;
  std::string job_;  // Empty if there are no other ranks.
};

}  // namespace bwprobe
