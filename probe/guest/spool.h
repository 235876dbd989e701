#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace bwprobe::guest {

// Going past `ulimit -f` would kill the program.
bool may_grow_to(std::size_t size);

// An append-only file written through a moving memory map: a record survives any death of the
// process once append() returns, and only the window counts against the program's memory.
class Spool {
 public:
  // The file is created with the first record.
  explicit Spool(std::string path) : path_(std::move(path)) {}
  Spool(const Spool&) = delete;
  Spool& operator=(const Spool&) = delete;
  ~Spool();

  // False once the file could not grow. It then ends with a Loss that says so.
  bool append(std::string_view record);

 private:
  bool move_window(std::size_t needed);

  std::string path_;
  char* window_ = nullptr;
  std::size_t window_start_ = 0;
  std::size_t window_size_ = 0;
  std::size_t written_ = 0;
  bool full_ = false;
};

}  // namespace bwprobe::guest
