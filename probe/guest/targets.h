#pragma once

#include <unistd.h>

#include <map>
#include <mutex>
#include <optional>
#include <set>

#include "probe/guest/guest.h"

namespace bwprobe::guest {

// Counts launches, to pick out those that the plan asks for.
class Targets {
 public:
  Targets() : wanted_(plan()->targets.begin(), plan()->targets.end()) {
    for (LaunchKey key : wanted_) {
      key.ordinal = 0;
      seen_[key] = 0;
    }
  }

  // Call once for each launch. Gives its key if it is to be sampled.
  std::optional<LaunchKey> note_launch(const char* name, Dim3 grid, Dim3 block) {
    if (name == nullptr) return std::nullopt;
    LaunchKey key{name, grid, block, 0};
    const std::lock_guard lock(mutex_);
    const auto count = seen_.find(key);
    if (count == seen_.end()) return std::nullopt;
    key.ordinal = count->second++;
    return wanted_.erase(key) > 0 ? std::optional(key) : std::nullopt;
  }

  bool all_seen() {
    const std::lock_guard lock(mutex_);
    return wanted_.empty();
  }

  // Ends the program if that is what --quick asked for and nothing is left to sample.
  void stop_if_done() {
    if (plan()->stop_when_sampled && all_seen()) _exit(0);
  }

 private:
  std::mutex mutex_;
  std::set<LaunchKey> wanted_;
  std::map<LaunchKey, std::uint64_t> seen_;
};

}  // namespace bwprobe::guest
