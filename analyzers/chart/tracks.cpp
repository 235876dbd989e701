#include "analyzers/chart/tracks.h"

#include <fmt/format.h>

#include <set>

namespace bwprobe::charting {
namespace {

Chart::Label label_of_line(const Location& at, HostState state) {
  constexpr std::array kDoings = {"runs", "waits for input or a process", "waits for a thread",
                                  "sleeps"};
  return {state == HostState::kRunning ? Chart::Kind::kHostRuns : Chart::Kind::kHostWaits,
          at.has_line() ? short_place(at) : shorten(at.function),
          kDoings.at(static_cast<std::size_t>(state)) + (at.text.empty() ? "" : ": " + at.text)};
}

}  // namespace

std::uint32_t Labels::index_of(Chart::Label label) {
  const auto [entry, is_new] = indexes_.try_emplace(
      {label.kind, label.name, label.detail, label.finding, label.kernel}, labels_.size());
  if (is_new) labels_.push_back(std::move(label));
  return entry->second;
}

void arrange(Chart::Track& track) {
  const auto is_earlier = [](const Chart::Slice& a, const Chart::Slice& b) {
    return a.start != b.start ? a.start < b.start : a.end > b.end;
  };
  if (!std::ranges::is_sorted(track.slices, is_earlier))
    std::ranges::stable_sort(track.slices, is_earlier);
  std::multimap<Time, std::uint32_t> busy_until;
  std::set<std::uint32_t> vacant;
  for (Chart::Slice& slice : track.slices) {
    while (!busy_until.empty() && busy_until.begin()->first <= slice.start)
      vacant.insert(busy_until.extract(busy_until.begin()).mapped());
    slice.lane = vacant.empty() ? track.lanes++ : vacant.extract(vacant.begin()).value();
    busy_until.emplace(slice.end, slice.lane);
  }
}

std::vector<Chart::Track> range_tracks(const Process& process, Time end, Labels& labels) {
  // Whether it is of push and pop; the thread, if so; the domain.
  std::map<std::tuple<bool, std::uint32_t, std::string>, Chart::Track> tracks;
  std::map<std::tuple<bool, std::uint32_t, std::uint64_t>,
           std::vector<std::pair<Chart::Track*, std::size_t>>>
      open;
  for (const RangeMark& mark : process.range_marks) {
    const bool is_stacked = mark.kind == MarkKind::kPush || mark.kind == MarkKind::kPop;
    const std::uint32_t thread = is_stacked ? mark.thread : 0;
    auto& stack = open[{is_stacked, thread, mark.key}];
    if (mark.kind == MarkKind::kPush || mark.kind == MarkKind::kStart) {
      Chart::Track& track = tracks[{is_stacked, thread, mark.domain}];
      stack.emplace_back(&track, track.slices.size());
      track.slices.push_back({mark.time, std::max(end, mark.time),
                              labels.index_of({Chart::Kind::kRange, mark.name, mark.domain})});
    } else if (!stack.empty()) {
      stack.back().first->slices[stack.back().second].end = mark.time;
      stack.pop_back();
    }
  }
  std::vector<Chart::Track> named;
  for (auto& [key, track] : tracks) {
    const auto& [is_stacked, thread, domain] = key;
    track.name = fmt::format("{} ranges", domain.empty() ? "NVTX" : domain);
    if (is_stacked) track.name += fmt::format(", thread {}", thread);
    track.is_nested = is_stacked;
    named.push_back(std::move(track));
  }
  return named;
}

std::vector<Chart::Track> thread_tracks(const Process& process, Interval shown, Labels& labels) {
  // A thread that has no sample for longer is idle. Linux ticks at least this often.
  constexpr Time kLongestWithoutSample = 10'000'000;
  struct Drawn {
    Chart::Track track;
    HostState state = HostState::kRunning;
  };
  std::map<std::uint32_t, Drawn> threads;
  std::map<std::pair<std::uint32_t, HostState>, std::uint32_t> label_of;
  for (const HostSample& sample : process.host_samples) {
    if (sample.time < shown.start || sample.time > shown.end) continue;
    auto& [track, state] = threads[sample.thread];
    const bool goes_on =
        !track.slices.empty() && sample.time - track.slices.back().end <= kLongestWithoutSample;
    const bool has_line = sample.site != kNoIndex && !process.sites[sample.site].frames.empty();
    if (goes_on && (has_line || state == sample.state)) track.slices.back().end = sample.time;
    if (!has_line) continue;
    state = sample.state;
    const auto [entry, is_new] = label_of.try_emplace({sample.site, state});
    if (is_new)
      entry->second = labels.index_of(label_of_line(process.sites[sample.site].frames[0], state));
    if (!goes_on || track.slices.back().label != entry->second)
      track.slices.push_back({sample.time, sample.time, entry->second});
  }
  std::vector<Chart::Track> tracks;
  for (auto& [id, drawn] : threads) {
    if (drawn.track.slices.empty()) continue;
    drawn.track.name = threads.size() == 1 ? "host" : fmt::format("host, thread {}", id);
    arrange(tracks.emplace_back(std::move(drawn.track)));
  }
  std::ranges::stable_sort(tracks, std::greater(),
                           [](const Chart::Track& track) { return track.slices.size(); });
  return tracks;
}

}  // namespace bwprobe::charting
