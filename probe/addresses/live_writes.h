#pragma once

#include <algorithm>
#include <span>

#include "capture/followed_work.h"

namespace bwprobe::probe {

// The second step is followed only to learn what becomes of the first one's writes. Once they are
// all overwritten, as in a benchmark whose kernels share their output, the rest of it adds nothing.
class LiveWrites {
 public:
  // For all the work of the two steps, in order.
  void note(const FollowedWork& work, bool is_in_second_step) {
    is_in_second_step_ = is_in_second_step;
    if (is_unknown_) return;
    for (const Extent& write : work.written)
      std::erase_if(live_, [&](const Extent& old) { return overwrites(write, old); });
    if (is_in_second_step) return;
    live_.insert(live_.end(), work.written.begin(), work.written.end());
    is_unknown_ = work.has_unseen_accesses || live_.size() > kMostLive;
  }

  [[nodiscard]] bool are_all_overwritten() const {
    return is_in_second_step_ && !is_unknown_ && live_.empty();
  }

 private:
  static constexpr std::size_t kMostLive = 64;

  // To its very ends, which may be a border that only a later kernel reads.
  static bool overwrites(const Extent& write, const Extent& old) {
    const bool is_dense = write.size <= write.bytes + write.size / 200;
    return is_dense && write.address <= old.address && old.end() <= write.end();
  }

  std::vector<Extent> live_;
  bool is_in_second_step_ = false;
  bool is_unknown_ = false;
};

}  // namespace bwprobe::probe
