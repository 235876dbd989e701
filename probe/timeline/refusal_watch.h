#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <mutex>
#include <utility>

namespace bwprobe::probe {

// Decides whether <<<...>>> needs the runtime's callbacks, which cost as much as all our own code.
// They only serve to see a launch that is refused before it reaches the driver. CUDA 12's runtime
// does that to any bad shape; CUDA 13's only to a kernel that it failed to load.
class RefusalWatch {
 public:
  // By then most programs have shown every runtime that they use, and little time is lost.
  static constexpr std::uint64_t kLaunchesWatched = 1000;

  explicit RefusalWatch(std::function<void(bool)> set_watching)
      : set_watching_(std::move(set_watching)) {
    set_watching_(true);
  }

  // A kernel was looked up as CUDA 13's runtime does it.
  void note_new_runtime() { has_new_runtime_ = true; }

  // A kernel was looked up in a module, as CUDA 12's runtime does it, or could not be loaded.
  void expect_refusals() {
    const std::lock_guard lock(mutex_);
    if (!expects_refusals_.exchange(true)) set_watching_(true);
  }

  // If CUPTI misses the end of a call, every later call of that thread may get its correlation
  // id. So the watch never ends where threads launch at the same time.
  void note_start_of_launch() {
    if (launches_ < kLaunchesWatched && threads_inside_++ > 0) expects_refusals_ = true;
  }

  void note_launch() {
    if (launches_ >= kLaunchesWatched) return;
    --threads_inside_;
    if (!has_new_runtime_ || expects_refusals_ || ++launches_ != kLaunchesWatched) return;
    const std::lock_guard lock(mutex_);
    set_watching_(expects_refusals_);
  }

 private:
  std::function<void(bool)> set_watching_;
  std::mutex mutex_;  // CUPTI's callbacks may be switched by one thread at a time.
  std::atomic<bool> has_new_runtime_ = false;
  std::atomic<bool> expects_refusals_ = false;
  std::atomic<int> threads_inside_ = 0;
  std::atomic<std::uint64_t> launches_ = 0;
};

}  // namespace bwprobe::probe
