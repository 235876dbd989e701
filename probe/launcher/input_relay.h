#pragma once

#include <poll.h>
#include <sys/types.h>

#include <filesystem>
#include <string>

#include "probe/launcher/descriptor.h"

namespace bwprobe {

// Gives every run of the program the same input. A file is rewound. What comes from a pipe or the
// terminal is passed on as it arrives and kept, and later runs get the kept part first.
class InputRelay {
 public:
  // What one run has been given.
  struct Feed {
    Descriptor to_program;
    off_t sent = 0;
  };

  // With a negative `source`, the input is empty.
  InputRelay(int source, const std::filesystem::path& store);

  // Gives the descriptor that is to be the program's standard input.
  Descriptor begin_run(Feed& feed, bool is_early) const;
  // What to wait for before calling pump(); its descriptor is negative when there is nothing.
  [[nodiscard]] pollfd interest(const Feed& feed) const;
  void pump(Feed& feed);

 private:
  int source_;
  off_t file_start_ = -1;  // Negative unless the source can be rewound.
  bool source_ended_ = false;
  Descriptor store_;
  off_t stored_ = 0;
};

}  // namespace bwprobe
