#pragma once

#include <sanitizer_callbacks.h>

#include <atomic>
#include <mutex>

#include "capture/followed_work.h"
#include "probe/addresses/sequence_finder.h"

namespace bwprobe::probe {

// Picks out the launches whose bytes the plan asks to follow, and records the copies and memsets
// between them.
class Follower {
 public:
  Follower();

  // Call once for each launch. Gives the plan's key for it, if it is to be followed.
  std::optional<LaunchKey> note_launch(const LaunchKey& kind);
  void note_copy(const Sanitizer_MemcpyData& copy);
  void note_memset(const Sanitizer_MemsetData& memset);
  // Once for each launch that note_launch() gave, whether it went well or not.
  void finish_launch();

  // Whether the latest launch was followed, and more are to come.
  [[nodiscard]] bool is_under_way() const { return is_under_way_; }

 private:
  void add_transfer(const FollowedWork& transfer);

  std::mutex mutex_;
  SequenceFinder finder_;
  Time launch_began_ = 0;
  Time time_spent_ = 0;
  std::atomic<std::size_t> records_ = 0;
  std::atomic<bool> is_under_way_ = false;
  std::atomic<bool> is_over_;
};

}  // namespace bwprobe::probe
