#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace bwprobe::guest {

// An append-only file written through a moving memory map: a record survives any death of the
// process once append() returns, and only the window counts against the program's memory.
class Spool {
 public:
  explicit Spool(std::string directory) : directory_(std::move(directory)) {}

  void append(std::string_view record);

 private:
  bool move_window(std::size_t needed);

  std::string directory_;
  std::string path_;
  char* window_ = nullptr;
  std::size_t window_start_ = 0;
  std::size_t window_size_ = 0;
  std::size_t written_ = 0;
  bool full_ = false;
};

}  // namespace bwprobe::guest
