#include "analyzers/host/hot_region.h"

namespace bwprobe {
namespace {

IntervalSet timed_intervals(const Scope& scope, const SpanIndex& index) {
  std::set<const Window*> windows;
  std::vector<Interval> intervals;
  for (const Claim* claim : scope.claims) {
    const Window* window = claim->facts->window;
    if (window->index != &index || !claim->is_proven || !windows.insert(window).second) continue;
    // A least or a median stands for the whole loop.
    const bool is_pick = window->spans.size() <= 2 && window->end > window->spans.back()->end;
    const auto add = [&](const Span& span) {
      intervals.push_back({span.start, std::max(span.end, span.work().back()->gpu_end)});
    };
    if (is_pick && window->series->spans.size() <= 1000) {
      for (const Span& span : window->series->spans) {
        if (span.totals().signature == window->spans[0]->totals().signature) add(span);
      }
    }
    for (const Span* span : window->spans) add(*span);
  }
  for (const SpanFacts* timer : scope.timers_of_untraced_figures) {
    if (timer->window->index != &index) continue;
    for (const Span& span : timer->window->series->spans)
      intervals.push_back({span.start, std::max(span.end, span.work().back()->gpu_end)});
  }
  return IntervalSet(std::move(intervals));
}

IntervalSet steady_interval(const Scope& scope, const Timeline& timeline) {
  Interval kernels{kNever, 0};
  Interval any{kNever, 0};
  for (const Work& work : timeline.work) {
    if (!work.ran() || !scope.covers(timeline, work.range) || scope.is_tuning(timeline, work))
      continue;
    for (Interval* interval : {&any, work.kernel_count > 0 ? &kernels : &any}) {
      *interval = {std::min(interval->start, work.call->start),
                   std::max(interval->end, work.gpu_end)};
    }
  }
  return IntervalSet({kernels.end > 0 ? kernels : any});
}

// Its first work may have to wait for what was issued earlier, which is none of its own.
IntervalSet backlog_of(const Timeline& timeline, const IntervalSet& steady) {
  if (steady.length() == 0) return {};
  const Time start = steady.intervals().front().start;
  Time end = start;
  for (const Work& work : timeline.work) {
    if (!work.ran()) continue;
    if (work.call->start >= start) return IntervalSet({{start, std::min(end, work.gpu_start)}});
    end = std::max(end, work.gpu_end);
  }
  return {};
}

}  // namespace

std::vector<HotRegion> hot_regions(const Scope& scope, const SpanIndex& index) {
  const Timeline& timeline = index.timeline();
  const IntervalSet timed = timed_intervals(scope, index);
  std::vector<HotRegion> regions;
  const auto add = [&](const IntervalSet& intervals, bool is_timed) {
    const IntervalSet own =
        is_timed ? intervals : intervals.without(backlog_of(timeline, intervals));
    HotRegion region{&index,
                     own.without(timeline.context_creation).without(timeline.compilation),
                     {},
                     is_timed,
                     !is_timed && timed.length() > 0,
                     timeline.tracing_delay.added_during(own)};
    const auto issued_from = [&](Time time) {
      return std::ranges::lower_bound(timeline.work, time, {},
                                      [](const Work& work) { return work.call->start; });
    };
    for (const Interval& interval : intervals.intervals()) {
      const std::span issued(issued_from(interval.start), issued_from(interval.end));
      if (region.work.empty()) region.work.reserve(issued.size());
      for (const Work& work : issued) {
        if (work.ran() && scope.covers(timeline, work.range)) region.work.push_back(&work);
      }
    }
    if (region.work.empty() || region.length() == 0) return;
    region.account = account_for_host(timeline, {.intervals = region.intervals,
                                                 .work = region.work,
                                                 .fewest_repeats = region.fewest_repeats(),
                                                 .drops_set_up = !is_timed});
    region.is_side_show =
        region.is_beside_timers && timed.intervals().size() < region.fewest_repeats();
    regions.push_back(std::move(region));
  };
  add(timed, true);
  const IntervalSet steady = steady_interval(scope, timeline);
  if (timed.length() < steady.length() / 2) add(steady, false);
  return regions;
}

IntervalSet times_without_kernels(const HotRegion& region) {
  std::vector<Interval> runs;
  for (const Work* work : region.work) {
    for (const KernelRun& run : work->kernels(*region.timeline().process))
      runs.push_back({run.start, run.end()});
  }
  return region.intervals.without(IntervalSet(std::move(runs)));
}

}  // namespace bwprobe
