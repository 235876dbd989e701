#pragma once

#include <algorithm>
#include <cstdint>

namespace bwprobe::probe {

// When libraries report their operators. That slows a host-bound step by a fifth, and steps repeat,
// so they do it only until two steps have brought no new kernel; and then ever more seldom.
class Schedule {
 public:
  // Gives whether they are to report from now on.
  bool note_launch(bool is_new_kernel) {
    ++launches_;
    // A step is no longer than all that came before its last new kernel.
    if (is_new_kernel) length_ = std::clamp(2 * launches_, kShortest, kLongest);
    if (is_new_kernel || launches_ == kSpacing * end_)
      end_ = launches_ + std::clamp(launches_ / 8, length_, kLongest);
    return launches_ < end_;
  }

 private:
  static constexpr std::uint64_t kShortest = 128;
  static constexpr std::uint64_t kLongest = 40'000;  // Two of the longest steps that are found.
  static constexpr std::uint64_t kSpacing = 3;

  std::uint64_t launches_ = 0;
  std::uint64_t length_ = kShortest;
  std::uint64_t end_ = kShortest;
};

}  // namespace bwprobe::probe
