#include "analyzers/summary/time_breakdown.h"

#include <utility>

namespace bwprobe {
namespace {

// With a range selected, only the stretches in which the work of that range was under way count.
IntervalSet selected_time(const Scope& scope, const Timeline& timeline) {
  std::vector<Interval> intervals;
  bool is_inside = false;
  for (const Work& work : timeline.work) {
    const bool was_inside = std::exchange(is_inside, scope.covers(timeline, work.range));
    if (!is_inside) continue;
    if (!was_inside) intervals.push_back({work.call->start, 0});
    intervals.back().end = std::max({intervals.back().end, work.call->end(), work.gpu_end});
  }
  if (scope.selection->range.empty() && !timeline.process->calls.empty()) {
    intervals.push_back(
        {timeline.process->calls.front().start, timeline.process->calls.back().end()});
  }
  return IntervalSet(std::move(intervals));
}

}  // namespace

TimeBreakdown break_down_time(const Scope& scope) {
  TimeBreakdown time;
  for (const Timeline* timeline : scope.timelines) {
    const IntervalSet selected = selected_time(scope, *timeline);
    const IntervalSet all =
        selected.without(timeline->profiler_overhead.without(timeline->gpu_busy));
    const auto part = [&](const IntervalSet& set) { return static_cast<double>(set.overlap(all)); };
    std::vector<Interval> intervals;
    intervals.reserve(timeline->process->kernels.size());
    for (const KernelRun& run : timeline->process->kernels)
      intervals.push_back({run.start, run.end()});
    const double kernels = part(IntervalSet(std::exchange(intervals, {})));
    for (const Call& call : timeline->process->calls) {
      if (manages_memory(call.kind)) intervals.push_back({call.start, call.end()});
    }
    const IntervalSet allocation = IntervalSet(std::move(intervals)).without(timeline->gpu_busy);
    const double start_up = part(timeline->context_creation.without(allocation)) +
                            part(timeline->compilation.without(allocation)) +
                            part(timeline->loading.without(allocation));
    const double busy = part(timeline->gpu_busy);
    time.kernels += kernels;
    time.copies += busy - kernels;
    time.allocation += part(allocation);
    time.start_up += start_up;
    const double ours = std::max(timeline->tracing_delay.added_during(selected),
                                 static_cast<double>(selected.length() - all.length()));
    time.idle += std::max(
        static_cast<double>(selected.length()) - ours - busy - part(allocation) - start_up, 0.0);
  }
  return time;
}

}  // namespace bwprobe
