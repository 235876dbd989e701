#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "analyzers/scope/scope.h"

namespace bwprobe {

inline constexpr std::size_t kLongestStep = 20'000;  // In calls.
inline constexpr std::size_t kFewestSteps = 3;

// A stretch of a process's work that is one step, again and again.
struct Repeats {
  [[nodiscard]] const Timeline& timeline() const { return index->timeline(); }
  [[nodiscard]] std::size_t count() const { return work.size() / length; }
  [[nodiscard]] std::span<const Work* const> step(std::size_t number) const {
    return std::span(work).subspan(number * length, length);
  }

  const SpanIndex* index;
  std::vector<const Work*> work;  // Three whole steps or more.
  std::size_t length;             // Of a step, in calls.
  std::size_t first_warm;  // A step with one before it and one after; a timed one if possible.
  // Set if `work` has the nodes of graphs in place of their launches. It then points into this.
  std::shared_ptr<const std::deque<Work>> nodes;
  // After each so many steps comes other work, such as a prompt's. 0 if none does.
  std::size_t steps_in_a_run = 0;
  // The other steps have more or less work than the first warm one, and are lined up with it. Where
  // one lacks some, it has its work before that again.
  bool is_uneven = false;
};

// Those with most of the GPU's time, or of the time that the program measures.
std::optional<Repeats> find_repeats(const Scope& scope, const SpanIndex& index);

inline double gpu_time_of(const Work& work) {
  return static_cast<double>(work.gpu_end - work.gpu_start);
}

}  // namespace bwprobe
