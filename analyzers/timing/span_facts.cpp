#include "analyzers/timing/span_facts.h"

namespace bwprobe {
namespace {

constexpr double kClearlyLonger = 1.1;
constexpr double kClockSlackNs = 2000;

// When the work that was queued before the span, and that its own work stood behind, ended.
Time backlog_end(const Span& span, const std::set<std::uint32_t>& streams, Time first_start) {
  constexpr std::uint32_t kLookBack = 32;
  Time end = span.start;
  for (std::uint32_t i = span.first - std::min(span.first, kLookBack); i < span.first; ++i) {
    const Work& earlier = *span.list->items[i];
    if (earlier.gpu_end <= first_start || streams.contains(earlier.call->stream))
      end = std::max(end, earlier.gpu_end);
  }
  return end;
}

void add_span(SpanFacts& facts, const Span& span) {
  const Timeline& timeline = facts.timeline();
  const Process& process = *timeline.process;
  Time first_start = kNever;
  Time last_end = 0;
  bool is_open = false;
  std::set<std::uint32_t> streams;
  for (const Work* work : span.work()) {
    for_each_kind(process, *work, [&](std::uint64_t kind) { facts.kinds.insert(kind); });
    double busy = 0;
    for (std::uint32_t run = work->first_kernel; run < work->first_kernel + work->kernel_count;
         ++run) {
      const auto duration = static_cast<double>(process.kernels[run].duration);
      facts.kernels[timeline.kernels.of_run[run]] += duration;
      busy += duration;
    }
    facts.kernel_time += busy;
    for (const Transfer& transfer : work->transfers(process)) {
      facts.transfer_time += static_cast<double>(transfer.duration);
      busy += static_cast<double>(transfer.duration);
    }
    if (work->is_launch()) facts.launch_call_time += static_cast<double>(work->call->duration);
    if (!work->ran()) continue;
    streams.insert(work->call->stream);
    first_start = std::min(first_start, work->gpu_start);
    last_end = std::max(last_end, work->gpu_end);
    if (is_missed(span, *work)) {
      is_open = true;
      if (facts.missed == nullptr || (!facts.missed->is_launch() && work->is_launch()))
        facts.missed = work;
      ++(work->is_launch() ? facts.missed_launches : facts.missed_copies);
      facts.missed_time += busy;
    } else if (work->is_launch()) {
      facts.awaited_a_kernel = true;
    }
  }

  const Time begin = backlog_end(span, streams, first_start);
  const auto measured = static_cast<double>(span.measured);
  facts.elapsed += static_cast<double>(span.end - span.start);
  facts.true_time += is_open ? std::max(measured, static_cast<double>(last_end - begin)) : measured;
  if (!is_open && span.events == nullptr && last_end > 0)
    facts.backlog += static_cast<double>(begin - span.start);

  // An event marks its time only when the GPU gets to it.
  const Time from = span.events != nullptr ? begin : span.start;
  facts.context_creation += static_cast<double>(timeline.context_creation.overlap(from, span.end));
  facts.compilation += static_cast<double>(timeline.compilation.overlap(from, span.end));
  facts.profiler_overhead +=
      static_cast<double>(timeline.profiler_overhead.overlap(from, span.end));
  facts.loading += static_cast<double>(timeline.loading.overlap(from, span.end));
}

}  // namespace

bool is_missed(const Span& span, const Work& work) {
  if (!work.ran() || work.awaited_at <= span.end) return false;
  // Work that its own stream's events time is not this pair's to wait for.
  return span.events == nullptr ||
         (!span.events->before_stop->covers(work) && !work.timed_by_events);
}

SpanFacts::SpanFacts(const Window& spans)
    : window(&spans), range(spans.spans[0]->work()[0]->range) {
  for (const Span* span : spans.spans) add_span(*this, *span);
}

bool SpanFacts::is_short() const {
  return is_open() && true_time > kClearlyLonger * window->measured +
                                      kClockSlackNs * static_cast<double>(window->spans.size());
}

std::optional<Location> SpanFacts::location() const {
  const Series& series = *window->series;
  if (series.start_site != kNoIndex && series.stop_site != kNoIndex) {
    const std::vector<Site>& sites = timeline().process->sites;
    for (const Location& stop : sites[series.stop_site].frames) {
      for (const Location& start : sites[series.start_site].frames) {
        if (start.function == stop.function && start.file == stop.file && start.line != stop.line)
          return stop;
      }
    }
    // Without lines, a helper that reads the clock says less than the function that calls it.
    const std::vector<Location>& frames = sites[series.stop_site].frames;
    if (frames.size() > 1 && !frames[0].has_line()) return frames[1];
  }
  return timeline().location_of(series.stop_site);
}

const KernelProfile* SpanFacts::main_kernel() const {
  if (kernels.empty()) return nullptr;
  return &window->index->profiles()[std::ranges::max_element(kernels, {}, [](const auto& entry) {
                                      return entry.second;
                                    })->first];
}

}  // namespace bwprobe
