#pragma once

#include <deque>
#include <vector>

#include "analyzers/timing/spans.h"

// The numbers that a program could make of its spans: one alone, or a loop's sum, mean, least,
// median or greatest; whole, or for each iteration.

namespace bwprobe {

// The spans that a number is made from.
struct Window {
  const SpanIndex* index = nullptr;
  const Series* series = nullptr;
  std::span<const Span* const> spans;
  double measured = 0;  // Their sum.
  double bytes = 0;     // 0 if unknown.
  std::uint64_t launches = 0;
  std::uint64_t steps = 0;  // See WorkList::Totals.
  Time end = 0;             // The number cannot have been printed before this.
  int oddness = 0;          // 0 for what programs usually do. The least odd explanation wins.
};

struct Reading {
  double value = 0;  // Nanoseconds, or GB/s.
  const Window* window = nullptr;
  double divisor = 1;
  int oddness = 0;
};

// A framework reads the clock in hundreds of places, and trying all their pairs takes half a
// second. A quick search tries few of those that do not look like timers.
enum class TimerSearch : bool { kThorough, kQuick };

class Readings {
 public:
  void add(const SpanIndex& index, TimerSearch search);
  void sort();

  [[nodiscard]] const std::deque<Window>& windows() const { return windows_; }
  // Some series were left out, to bound the memory.
  [[nodiscard]] bool is_full() const;
  // Each by value.
  [[nodiscard]] const std::vector<Reading>& times() const { return times_; }
  [[nodiscard]] const std::vector<Reading>& bandwidths() const { return bandwidths_; }
  // Bandwidths from the sizes of the latest buffers, for when a kernel's bytes are unknown or are
  // not what the program counts.
  [[nodiscard]] const std::vector<Reading>& guessed_bandwidths() const {
    return guessed_bandwidths_;
  }

 private:
  using Spans = std::span<const Span* const>;

  void add_series(const Series& series);
  void add_loop(const Series& series, Spans spans);
  const Window& add_window(const Series& series, Spans spans, int oddness, Time end);
  void add_times(const Window& window, bool try_all_divisors);
  void add_guesses(const Window& window);

  const SpanIndex* index_ = nullptr;
  std::vector<const Call*> allocations_;
  std::map<std::uint64_t, std::vector<std::uint64_t>> counts_by_signature_;
  std::size_t work_budget_ = 0;
  std::deque<std::vector<const Span*>> lists_;
  std::deque<Window> windows_;
  std::vector<Reading> times_;
  std::vector<Reading> bandwidths_;
  std::vector<Reading> guessed_bandwidths_;
};

}  // namespace bwprobe
