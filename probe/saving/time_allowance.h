#pragma once

#include <mutex>

#include "capture/basics.h"

namespace bwprobe::probe {

// How long saving may take now. Nothing shows whether a clock read or an event starts a timer, so
// each is taken to. Any span that the program times lies between two such marks, and saving takes
// at most a hundredth of the time from each mark to the next. Before the first it is free.
class TimeAllowance {
 public:
  // `mark` is the latest; 0 if there has been none.
  bool permits(Time cost, Time mark, Time now) {
    constexpr Time kShare = 100;
    const std::lock_guard lock(mutex_);
    if (mark != mark_) spent_ = 0;
    mark_ = mark;
    return mark == 0 || kShare * (spent_ + cost) <= now - mark - spent_;
  }

  void spend(Time time) {
    const std::lock_guard lock(mutex_);
    spent_ += time;
  }

 private:
  std::mutex mutex_;
  Time mark_ = 0;
  Time spent_ = 0;
};

}  // namespace bwprobe::probe
