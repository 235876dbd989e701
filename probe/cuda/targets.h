#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <map>
#include <mutex>
#include <optional>
#include <utility>

#include "probe/guest/guest.h"

namespace bwprobe::probe {

// Counts launches, to pick out those that the plan asks for. One process samples each target.
class Targets {
 public:
  struct Pick {
    LaunchKey launch;
    std::size_t target = 0;
  };

  Targets() { follow_plan(); }

  // Whether the plan is provisional, and would have this launch sampled.
  bool is_held_at(const LaunchKey& launch) {
    const std::lock_guard lock(mutex_);
    if (!is_provisional_) return false;
    auto& [seen, wanted] = kinds_[launch];
    return !wanted.empty() && wanted.begin()->first <= seen;
  }

  // Takes the targets of the current plan, and keeps the counts of launches.
  void follow_plan() {
    const std::lock_guard lock(mutex_);
    const Plan& plan = *guest::plan();
    is_provisional_ = plan.hold != Hold::kNone;
    for (auto& entry : kinds_) entry.second.wanted.clear();
    std::array<std::size_t, 2> counts{};
    for (std::size_t i = 0; i < plan.targets.size(); ++i) {
      LaunchKey kind = plan.targets[i];
      const std::uint64_t ordinal = std::exchange(kind.ordinal, 0);
      kinds_[kind].wanted[ordinal] = i;
      ++counts[kind.in_graph ? 1 : 0];
    }
    plain_left_ = counts[0];
    graph_left_ = counts[1];
  }

  // Call once for each launch. If `can_sample` says no, a later launch of that kind stands in.
  template <class CanSample>
  std::optional<Pick> note_launch(LaunchKey launch, CanSample can_sample) {
    const std::lock_guard lock(mutex_);
    // The final plan may ask for any kind.
    const auto found = is_provisional_ ? kinds_.try_emplace(launch).first : kinds_.find(launch);
    if (found == kinds_.end()) return std::nullopt;
    auto& [seen, wanted] = found->second;
    launch.ordinal = seen++;
    while (!is_provisional_ && !wanted.empty() && wanted.begin()->first <= launch.ordinal) {
      const std::size_t target = wanted.begin()->second;
      const bool is_open = access(path_of(target).c_str(), F_OK) != 0;
      if (is_open && (captures_ > 0 || !can_sample())) break;
      wanted.erase(wanted.begin());
      --left_for(launch);
      if (claim(target)) return Pick{std::move(launch), target};
    }
    return std::nullopt;
  }

  // How many launches of a target's kind have been noted.
  std::uint64_t count_of(const LaunchKey& kind) {
    const std::lock_guard lock(mutex_);
    const auto found = kinds_.find(kind);
    return found == kinds_.end() ? 0 : found->second.seen;
  }

  // Sampling waits for the GPU, which would spoil a graph that another stream is capturing.
  void note_capture(bool begins) { captures_ += begins ? 1 : -1; }
  [[nodiscard]] bool is_capturing() const { return captures_ > 0; }

  [[nodiscard]] bool wants_plain_launches() const { return plain_left_ > 0; }
  [[nodiscard]] bool wants_graph_launches() const { return graph_left_ > 0; }

  static bool claim(std::size_t target) {
    const int file = open(path_of(target).c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600);
    return file >= 0 && close(file) == 0;
  }

  // Whether it went well or not.
  static void finish(std::size_t target) {
    if (truncate(path_of(target).c_str(), 1) != 0)
      guest::report_loss("the temporary directory is gone");
  }

  // Tells the launcher, which may be waiting to end the run, that no more samples will come.
  void give_up() {
    const std::lock_guard lock(mutex_);
    for (std::size_t i = 0; i < guest::plan()->targets.size(); ++i) {
      if (claim(i)) finish(i);
    }
    kinds_.clear();
    plain_left_ = graph_left_ = 0;
  }

 private:
  struct Kind {
    std::uint64_t seen = 0;
    std::map<std::uint64_t, std::size_t> wanted;  // Targets, by ordinal.
  };

  static std::string path_of(std::size_t target) {
    return std::string(guest::run_directory()) + "/" + claim_file(target);
  }

  std::atomic<std::size_t>& left_for(const LaunchKey& kind) {
    return kind.in_graph ? graph_left_ : plain_left_;
  }

  std::mutex mutex_;
  std::map<LaunchKey, Kind> kinds_;  // By their first launches.
  bool is_provisional_ = false;
  std::atomic<std::size_t> plain_left_ = 0;
  std::atomic<std::size_t> graph_left_ = 0;
  std::atomic<int> captures_ = 0;
};

}  // namespace bwprobe::probe
