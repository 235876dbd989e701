#pragma once

#include <deque>
#include <map>
#include <vector>

#include "analyzers/kernels/kernel_profile.h"

namespace bwprobe {

// Work in the order of issue, with running totals that describe any stretch of it at once.
struct WorkList {
  struct Totals {
    std::uint64_t signature = 0;  // Equal for stretches that hold the same kinds of work as often.
    double bytes = 0;
    std::uint32_t launches = 0;
    std::uint32_t of_unknown_bytes = 0;
    std::uint32_t steps = 0;  // The cost of walking it: its calls, kernels and transfers.
  };

  std::vector<const Work*> items;
  std::vector<Totals> before = {{}};
};

// Two reads of a clock, or two events, with GPU work issued in between.
struct Span {
  Time start = 0;
  Time end = 0;
  Time measured = 0;  // What the program got by subtracting.
  const WorkList* list = nullptr;
  std::uint32_t first = 0;
  std::uint32_t last = 0;  // One past.
  const EventPair* events = nullptr;

  [[nodiscard]] std::span<const Work* const> work() const {
    return std::span(list->items).subspan(first, last - first);
  }
  [[nodiscard]] WorkList::Totals totals() const;
};

// The spans of one thread from one place in the program to another.
struct Series {
  std::uint32_t start_site = kNoIndex;
  std::uint32_t stop_site = kNoIndex;
  // 0 if the two places are in one function, as a timer's usually are; up to 2 for strangers.
  int strangeness = 0;
  std::vector<Span> spans;
};

// Every span that one process could have timed.
class SpanIndex {
 public:
  SpanIndex(const Timeline& timeline, const std::vector<KernelProfile>& profiles);
  SpanIndex(const SpanIndex&) = delete;
  SpanIndex& operator=(const SpanIndex&) = delete;

  [[nodiscard]] const Timeline& timeline() const { return timeline_; }
  [[nodiscard]] const std::vector<KernelProfile>& profiles() const { return profiles_; }
  [[nodiscard]] const KernelProfile& profile_of(std::uint32_t run) const {
    return profiles_[timeline_.kernels.of_run[run]];
  }
  [[nodiscard]] const std::deque<Series>& series() const { return series_; }
  // Of all the process's work; see WorkList::Totals.
  [[nodiscard]] std::size_t steps() const;

 private:
  void add_to(WorkList& list, const Work& work) const;
  [[nodiscard]] std::optional<Span> span_between(std::uint32_t thread, Time start, Time end) const;
  void add_clock_spans();
  void add_event_spans();

  const Timeline& timeline_;
  const std::vector<KernelProfile>& profiles_;
  std::map<std::uint32_t, WorkList> by_thread_;
  WorkList all_threads_;  // Stays empty if there is only one.
  std::deque<Series> series_;
};

inline constexpr std::uint64_t kTransferKind = std::uint64_t{1} << 32;
inline constexpr std::uint64_t kFailedLaunchKind = std::uint64_t{2} << 32;

// Tells work of one kind from another: a kernel's shape, a copy's direction, a failed launch.
template <class Visit>
void for_each_kind(const Process& process, const Work& work, Visit visit) {
  for (const KernelRun& run : work.kernels(process)) visit(std::uint64_t{run.shape});
  for (const Transfer& transfer : work.transfers(process))
    visit(kTransferKind + static_cast<std::uint64_t>(transfer.kind));
  if (work.call->kind == CallKind::kFailedLaunch) visit(kFailedLaunchKind + work.call->amount);
}

}  // namespace bwprobe
