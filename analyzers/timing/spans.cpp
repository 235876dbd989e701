#include "analyzers/timing/spans.h"

#include <algorithm>

namespace bwprobe {
namespace {

// A read is paired with the latest one from each of this many places, fewer if that would make
// more spans than the budget.
constexpr std::size_t kMostPlaces = 32;
constexpr std::size_t kSpanBudget = 1'000'000;

std::uint64_t scrambled(std::uint64_t value) {
  value = (value + 1) * 0x9e3779b97f4a7c15;
  return (value ^ (value >> 31)) * 0xbf58476d1ce4e5b9;
}

void reserve(WorkList& list, std::size_t count) {
  list.items.reserve(count);
  list.before.reserve(count + 1);
}

const std::vector<Location>& frames_at(const Process& process, std::uint32_t site) {
  static const std::vector<Location> none;
  return site == kNoIndex ? none : process.sites[site].frames;
}

int strangeness_of(const Process& process, std::uint32_t start_site, std::uint32_t stop_site) {
  const std::vector<Location>& start = frames_at(process, start_site);
  const std::vector<Location>& stop = frames_at(process, stop_site);
  if (start.empty() || stop.empty()) return 1;
  const auto is_same = [](const Location& a, const Location& b) {
    return a.function == b.function && a.file == b.file;
  };
  if (is_same(start[0], stop[0])) return start_site == stop_site ? 1 : 0;
  return std::ranges::find_first_of(start, stop, is_same) != start.end() ? 1 : 2;
}

}  // namespace

WorkList::Totals Span::totals() const {
  const WorkList::Totals& from = list->before[first];
  const WorkList::Totals& to = list->before[last];
  return {to.signature - from.signature, to.bytes - from.bytes, to.launches - from.launches,
          to.of_unknown_bytes - from.of_unknown_bytes, to.steps - from.steps};
}

SpanIndex::SpanIndex(const Timeline& timeline, const std::vector<KernelProfile>& profiles)
    : timeline_(timeline), profiles_(profiles) {
  if (timeline.process->clock_reads.empty() && timeline.event_pairs.empty()) return;
  std::map<std::uint32_t, std::size_t> counts;
  for (const Work& work : timeline.work) ++counts[work.call->thread];
  for (const auto& [thread, count] : counts) reserve(by_thread_[thread], count);
  for (const Work& work : timeline.work) add_to(by_thread_[work.call->thread], work);
  if (by_thread_.size() > 1) {
    reserve(all_threads_, timeline.work.size());
    for (const Work& work : timeline.work) add_to(all_threads_, work);
  }
  add_clock_spans();
  add_event_spans();
}

std::size_t SpanIndex::steps() const {
  const Process& process = *timeline_.process;
  return timeline_.work.size() + process.kernels.size() + process.transfers.size();
}

void SpanIndex::add_to(WorkList& list, const Work& work) const {
  const Process& process = *timeline_.process;
  WorkList::Totals totals = list.before.back();
  totals.steps += 1 + work.kernel_count + work.transfer_count;
  totals.launches += work.is_launch() ? 1 : 0;
  for_each_kind(process, work, [&](std::uint64_t kind) { totals.signature += scrambled(kind); });
  for (std::uint32_t run = work.first_kernel; run < work.first_kernel + work.kernel_count; ++run) {
    const KernelProfile& profile = profile_of(run);
    // One shape can serve many sizes: a much shorter or longer launch is not like the sampled one.
    const double length = static_cast<double>(process.kernels[run].duration) /
                          static_cast<double>(profile.group->time);
    if (profile.traffic && !profile.traffic->lacks_atomics && length > 0.7 && length < 1.45) {
      totals.bytes += profile.traffic->requested.total();
    } else {
      ++totals.of_unknown_bytes;
    }
  }
  for (const Transfer& transfer : work.transfers(process)) {
    totals.bytes +=
        static_cast<double>(transfer.bytes) * (transfer.kind == TransferKind::kOnDevice ? 2 : 1);
  }
  list.items.push_back(&work);
  list.before.push_back(totals);
}

// A thread that issues work is timing its own. One that issues none is timing the others'.
std::optional<Span> SpanIndex::span_between(std::uint32_t thread, Time start, Time end) const {
  const auto within = [&](const WorkList& list) -> std::optional<Span> {
    const auto position = [&](Time time) {
      const auto next = std::ranges::lower_bound(list.items, time, {},
                                                 [](const Work* w) { return w->call->start; });
      return static_cast<std::uint32_t>(next - list.items.begin());
    };
    const Span span{start, end, 0, &list, position(start), position(end)};
    return span.first < span.last ? std::optional(span) : std::nullopt;
  };
  if (by_thread_.size() == 1) return within(by_thread_.begin()->second);
  const auto own = by_thread_.find(thread);
  const std::optional<Span> span = own == by_thread_.end() ? std::nullopt : within(own->second);
  return span ? span : within(all_threads_);
}

void SpanIndex::add_clock_spans() {
  const Process& process = *timeline_.process;
  const std::size_t places =
      std::clamp<std::size_t>(kSpanBudget / (process.clock_reads.size() + 1), 1, kMostPlaces);
  // By thread, by clock, and by whether the read has a frame of the program's. No timer starts in
  // the program and stops deep in a library, and a framework's thousands of reads would crowd it
  // out.
  std::map<std::tuple<std::uint32_t, std::int32_t, bool>, std::vector<const ClockRead*>> recent;
  std::map<std::tuple<std::uint32_t, std::uint32_t, std::uint32_t, std::int32_t>, Series*> known;
  auto next_work = timeline_.work.begin();
  Time latest_work = -1;
  for (const ClockRead& stop : process.clock_reads) {
    for (; next_work != timeline_.work.end() && next_work->call->start < stop.time; ++next_work)
      latest_work = next_work->call->start;
    auto& list = recent[{stop.thread, stop.clock, frames_at(process, stop.site).empty()}];
    for (const ClockRead* start : list) {
      if (start->time > latest_work || start->value > stop.value) continue;
      std::optional<Span> span = span_between(stop.thread, start->time, stop.time);
      if (!span) continue;
      span->measured = stop.value - start->value;
      Series*& series = known[{stop.thread, start->site, stop.site, stop.clock}];
      if (series == nullptr) {
        series = &series_.emplace_back(
            Series{start->site, stop.site, strangeness_of(process, start->site, stop.site)});
      }
      series->spans.push_back(*span);
    }
    std::erase_if(list, [&](const ClockRead* read) { return read->site == stop.site; });
    if (list.size() == places) list.erase(list.begin());
    list.push_back(&stop);
  }
}

void SpanIndex::add_event_spans() {
  std::map<std::tuple<std::uint32_t, std::uint32_t, std::uint32_t>, Series*> known;
  for (const EventPair& pair : timeline_.event_pairs) {
    std::optional<Span> span = span_between(pair.stop->thread, pair.start->start, pair.stop->start);
    if (!span) continue;
    span->measured = static_cast<Time>(pair.query->amount);
    span->events = &pair;
    Series*& series = known[{pair.stop->thread, pair.start->site, pair.stop->site}];
    if (series == nullptr)
      series = &series_.emplace_back(Series{pair.start->site, pair.stop->site});
    series->spans.push_back(*span);
  }
}

}  // namespace bwprobe
