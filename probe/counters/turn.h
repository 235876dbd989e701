#pragma once

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>

#include "probe/guest/guest.h"

namespace bwprobe::probe {

// A GPU's counters serve one process at a time. Nobody waits for a turn: the process that has it
// may be waiting for one of our kernels.
class Turn {
 public:
  bool take() {
    if (file_ >= 0) return true;
    file_ = open(guest::run_directory(), O_RDONLY | O_CLOEXEC);
    if (flock(file_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) give_back();
    return file_ >= 0;
  }

  void give_back() {
    const int file = file_.exchange(-1);
    if (file < 0) return;
    // Closing is not enough if a forked child has the descriptor too.
    flock(file, LOCK_UN);
    close(file);
  }

 private:
  std::atomic<int> file_ = -1;
};

}  // namespace bwprobe::probe
