#pragma once

#include <optional>
#include <span>

#include "probe/plan.h"

namespace bwprobe::probe {

// Finds sequences among a run's launches. Each begins at its first launch's ordinal or, if other
// launches then come between, at the next launch of that kind.
class SequenceFinder {
 public:
  explicit SequenceFinder(std::span<const LaunchSequence> sequences) {
    for (const LaunchSequence& sequence : sequences) waiting_.push_back({&sequence.launches});
  }

  // `kind` has no ordinal. Gives the sequence's key, if this launch is in one.
  std::optional<LaunchKey> note_launch(const LaunchKey& kind) {
    const auto is_like = [&](const LaunchKey& key) {
      return key.grid == kind.grid && key.block == kind.block && key.in_graph == kind.in_graph &&
             key.name == kind.name;
    };
    if (is_under_way() && !is_like((*current_)[next_])) current_ = nullptr;
    for (Waiting& one : waiting_) {
      const LaunchKey& first = one.launches->front();
      if (is_like(first) && one.seen++ >= first.ordinal && !is_under_way()) {
        current_ = one.launches;
        next_ = 0;
      }
    }
    if (!is_under_way()) return std::nullopt;
    const LaunchKey& key = (*current_)[next_++];
    if (next_ == current_->size()) {
      std::erase_if(waiting_, [&](const Waiting& one) { return one.launches == current_; });
      current_ = nullptr;
    }
    return key;
  }

  [[nodiscard]] bool is_under_way() const { return current_ != nullptr; }
  [[nodiscard]] bool is_done() const { return waiting_.empty(); }

 private:
  struct Waiting {
    const std::vector<LaunchKey>* launches;
    std::uint64_t seen = 0;  // Of the first one's kind.
  };

  std::vector<Waiting> waiting_;
  const std::vector<LaunchKey>* current_ = nullptr;
  std::size_t next_ = 0;
};

}  // namespace bwprobe::probe
