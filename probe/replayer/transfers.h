#pragma once

#include "capture/followed_work.h"
#include "probe/replayer/objects.h"

namespace bwprobe::replayer {

// Makes the program's copies and memsets again, as far as they reach memory that is here. Each
// gives the bytes that it reads and writes in the program.
class Transfers {
 public:
  Transfers(journal::Journal& journal, Memory& memory, Objects& objects)
      : journal_(journal), memory_(memory), objects_(objects) {}

  FollowedWork replay(const journal::Copy& copy);
  FollowedWork replay(const journal::Memset& memset);
  // Whether an input had no data, so that its destination kept what it held.
  [[nodiscard]] bool lack_data() const { return lack_data_; }

 private:
  [[nodiscard]] bool is_here(const journal::Place& place);
  // From `bytes` if there are any, laid out as `from`.
  void make(const journal::Copy& copy, const journal::Place& from, const char* bytes);
  void learn_moved_words(const journal::Copy& download);

  journal::Journal& journal_;
  Memory& memory_;
  Objects& objects_;
  bool lack_data_ = false;
};

}  // namespace bwprobe::replayer
