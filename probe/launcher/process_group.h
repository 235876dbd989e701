#pragma once

#include <array>
#include <csignal>
#include <optional>

#include "probe/launcher/child.h"

namespace bwprobe {

// A command and all that it starts, killed when this ends.
class ProcessGroup {
 public:
  // `streams` become its descriptors 0 to 2. Throws InputError if it cannot be started.
  ProcessGroup(const ChildOptions& options, const std::array<int, 3>& streams);
  ProcessGroup(const ProcessGroup&) = delete;
  ProcessGroup& operator=(const ProcessGroup&) = delete;
  ~ProcessGroup();

  // Whether the process leads such a group, whose id is then the same.
  static bool is_leader(pid_t pid);

  void send(int signal) const { kill(-leader_, signal); }
  [[nodiscard]] pid_t leader() const { return leader_; }

  // Leaves the leader a zombie, so that the group's id cannot be reused before we kill it.
  [[nodiscard]] std::optional<siginfo_t> ending() const;
  // Only the foreground may use the terminal, and that is us.
  [[nodiscard]] bool waits_for_terminal() const;

 private:
  pid_t leader_ = 0;
};

}  // namespace bwprobe
