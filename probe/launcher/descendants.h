#pragma once

#include <sys/types.h>

#include <functional>
#include <set>

#include "capture/basics.h"

namespace bwprobe {

// While it lives, processes that lose their parents become our children, whatever group or session
// they moved to. Those that are left at the end are killed, unless they are in another run.
class Descendants {
 public:
  Descendants();
  Descendants(const Descendants&) = delete;
  Descendants& operator=(const Descendants&) = delete;
  ~Descendants();

  // As init would, so that the program does not take them for alive.
  static void reap_ended();

  // For when the program has exited by itself. What it left in our session, such as a compressor
  // of its output, gets until the deadline. Daemons, in sessions of their own, are left running.
  void let_finish(pid_t program, Time deadline, const std::function<void()>& meanwhile);

 private:
  std::set<pid_t> spared_;  // A shell can leave us children, such as the `tee` in >(tee log).
};

}  // namespace bwprobe
