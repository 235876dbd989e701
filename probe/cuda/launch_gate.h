#pragma once

#include <cstdint>
#include <mutex>
#include <shared_mutex>
#include <utility>

namespace bwprobe::probe {

// Lets launches through side by side, and a sampled one only alone. A thread enters in one
// callback and leaves in another, so what it holds is kept here.
class LaunchGate {
 public:
  void enter(bool alone) {
    alone ? mutex_.lock() : mutex_.lock_shared();
    hold() = alone ? Hold::kAlone : Hold::kShared;
  }

  // The lock is owned if the thread had entered alone, until it has finished its sample.
  std::unique_lock<std::shared_mutex> leave() {
    const Hold held = std::exchange(hold(), Hold::kNothing);
    if (held == Hold::kAlone) return {mutex_, std::adopt_lock};
    if (held == Hold::kShared) mutex_.unlock_shared();
    return {};
  }

  static bool is_alone() { return hold() == Hold::kAlone; }

 private:
  enum class Hold : std::uint8_t { kNothing, kShared, kAlone };

  static Hold& hold() {
    thread_local Hold held = Hold::kNothing;
    return held;
  }

  std::shared_mutex mutex_;
};

}  // namespace bwprobe::probe
