#include "reports/html/timeline.h"

#include "text/units.h"

namespace bwprobe::reports::html {
namespace {

constexpr std::size_t kMostProcesses = 16;
constexpr std::size_t kOpenProcesses = 4;
constexpr std::size_t kMostRangeTracks = 2;
constexpr std::size_t kMostThreads = 2;
constexpr std::size_t kMostStreams = 6;
// For all processes together. A bar takes about 15 bytes of the page.
constexpr std::size_t kMostBars = 50'000;
constexpr std::size_t kMostBarsInCloseUp = 2000;
// The work outside the timers is shown if that leaves them this share of the width.
constexpr Time kWidestContext = 4;

Interval hull(Interval a, Interval b) {
  if (a.end <= a.start) return b;
  return b.end <= b.start ? a : Interval{std::min(a.start, b.start), std::max(a.end, b.end)};
}

Interval extent_of(const Chart::Track& track) {
  Interval extent;
  for (const Chart::Slice& slice : track.slices) extent = hull(extent, {slice.start, slice.end});
  return extent;
}

Interval what_matters(const Chart::Process& process) {
  const Interval timed = hull(extent_of(process.timer_spans), extent_of(process.missed_work));
  Interval all = timed;
  for (const Chart::Track& track : process.streams) all = hull(all, extent_of(track));
  const bool is_lost = all.end - all.start > kWidestContext * (timed.end - timed.start);
  return timed.end > timed.start && is_lost ? timed : all;
}

std::string length_of(Interval interval) {
  return format_time(static_cast<double>(interval.end - interval.start));
}

Tone tone_of(Chart::Kind kind, bool is_faulty) {
  switch (kind) {
    case Chart::Kind::kRange:
      return Tone::kRange;
    case Chart::Kind::kTimer:
      return is_faulty ? Tone::kFaultyTimer : Tone::kTimer;
    case Chart::Kind::kMissed:
      return is_faulty ? Tone::kMissed : Tone::kHidden;
    case Chart::Kind::kKernel:
      return is_faulty ? Tone::kFaultyKernel : Tone::kKernel;
    case Chart::Kind::kHostRuns:
      return Tone::kHostRuns;
    case Chart::Kind::kHostWaits:
      return Tone::kHostWaits;
    default:
      return Tone::kCopy;
  }
}

Markup draw_process(Plot plot, const Chart::Process& process, const std::string& caption,
                    std::size_t most_bars) {
  plot.add_tracks(process.ranges, kMostRangeTracks);
  plot.add_tracks(process.threads, kMostThreads);
  plot.add_track(process.timer_spans);
  plot.add_track(process.missed_work);
  plot.add_tracks(process.streams, kMostStreams);
  return plot.finish(caption, most_bars);
}

Markup draw_timer(Plot plot, const Chart::Process& process, const Chart::Timer& timer) {
  plot.add_cover(timer.example, Tone::kFaultyTimer,
                 "the timer ran for " + length_of(timer.example));
  plot.add_cover(*timer.missed, Tone::kMissed,
                 fmt::format("it missed {} of work", length_of(*timer.missed)));
  plot.add_tracks(process.streams, kMostStreams);
  return plot.finish(
      fmt::format(
          "With tracing, the timer measured {}{}, and the work took {}.",
          format_time(timer.measured),
          timer.spans > 1 ? fmt::format(" in {} spans, of which this is one", timer.spans) : "",
          format_time(timer.true_time)),
      kMostBarsInCloseUp);
}

}  // namespace

Timelines::Timelines(const Diagnosis& diagnosis, const std::vector<Chart>& charts,
                     const KernelList& kernels) {
  std::set<std::string> standing;
  for (const Finding& finding : diagnosis.findings) {
    if (!finding.is_ignored) standing.insert(key_of(finding));
  }
  for (const Chart& chart : charts) {
    Styled& styled = charts_.emplace_back(Styled{chart, chart.labels});
    for (Chart::Label& label : styled.labels) {
      bool is_faulty = standing.contains(label.finding);
      if (const KernelList::Entry* listed = kernels.find(label.kernel.first, label.kernel.second);
          listed != nullptr && label.kind == Chart::Kind::kKernel) {
        label.name = listed->name;
        is_faulty = listed->fault != nullptr;
      }
      styled.tones.push_back(tone_of(label.kind, is_faulty));
    }
  }
}

Markup Timelines::overview() const {
  std::vector<std::pair<const Styled*, const Chart::Process*>> shown;
  std::size_t count = 0;
  // Captures may be of different hosts, so only the time since their starts is common to them.
  Interval window;
  for (const Styled& styled : charts_) {
    for (const Chart::Process& process : styled.chart.processes) {
      if (process.streams.empty() || ++count > kMostProcesses) continue;
      shown.emplace_back(&styled, &process);
      const Interval own = what_matters(process);
      window = hull(window, {own.start - styled.chart.origin, own.end - styled.chart.origin});
    }
  }
  const std::string caption = fmt::format("{}, from {} after the program started.",
                                          length_of(window), length_of({0, window.start}));
  Markup first;
  Markup rest;
  for (std::size_t i = 0; i < shown.size(); ++i) {
    const auto [styled, process] = shown[i];
    Markup& figures = i < kOpenProcesses ? first : rest;
    if (count > 1) {
      figures += markup(
          "<h3>Process {}{}</h3>\n", process->pid,
          charts_.size() > 1 ? fmt::format(", of capture {}", styled - charts_.data() + 1) : "");
    }
    const Time origin = styled->chart.origin;
    figures +=
        draw_process({styled->labels, styled->tones, {origin + window.start, origin + window.end}},
                     *process, caption, kMostBars / shown.size());
  }
  return first +
         folded(format_count(shown.size() - std::min(shown.size(), kOpenProcesses), "more process"),
                rest) +
         left_out(count, kMostProcesses, "process", "trace");
}

Markup Timelines::close_up(const Finding& finding) const {
  if (finding.is_ignored) return {};
  const std::string key = key_of(finding);
  for (const auto& [chart, labels, tones] : charts_) {
    for (const Chart::Process& process : chart.processes) {
      for (const Chart::Timer& timer : process.timers) {
        if (timer.missed && labels[timer.label].finding == key)
          return draw_timer({labels, tones, hull(timer.example, *timer.missed)}, process, timer);
      }
    }
  }
  return {};
}

}  // namespace bwprobe::reports::html
