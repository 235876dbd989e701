#include "reports/html/lanes.h"

#include <span>

namespace bwprobe::reports::html {
namespace {

Time length_of(const Chart::Slice& slice) { return slice.end - slice.start; }

void add_bars(std::span<const Chart::Slice* const> neighbours,
              const std::function<int(std::uint32_t)>& kind_of, std::vector<Bar>& bars) {
  const Interval extent{neighbours.front()->start, neighbours.back()->end};
  std::map<std::uint32_t, Time> time_of_label;
  std::map<int, Bar> of_kind;
  for (const Chart::Slice* slice : neighbours) {
    Bar& bar = of_kind.try_emplace(kind_of(slice->label), Bar{extent, slice->label}).first->second;
    ++bar.slices;
    bar.busy += length_of(*slice);
    const Time time = time_of_label[slice->label] += length_of(*slice);
    if (time > time_of_label[bar.label]) bar.label = slice->label;
  }
  for (const auto& [kind, bar] : of_kind) bars.push_back(bar);
}

}  // namespace

Lanes lanes_of(const Chart::Track& track, std::size_t most,
               const std::function<bool(const Chart::Slice&)>& shows) {
  Lanes found;
  for (const Chart::Slice& slice : track.slices) {
    if (!shows(slice)) continue;
    const auto vacant = std::ranges::find_if(found.lanes, [&](const Lane& lane) {
      const Chart::Slice& last = *lane.back();
      return last.end - slice.start <= std::min(length_of(last), length_of(slice)) / 2;
    });
    if (vacant != found.lanes.end()) {
      vacant->push_back(&slice);
    } else if (found.lanes.size() < most) {
      found.lanes.push_back({&slice});
    } else {
      found.lacks_some = true;
    }
  }
  return found;
}

std::vector<Bar> bars_of(const Lane& lane, Time bin,
                         const std::function<int(std::uint32_t)>& kind_of) {
  std::vector<Bar> bars;
  for (std::size_t first = 0, end = 1; first < lane.size(); first = end++) {
    while (end < lane.size() && lane[end]->end - lane[first]->start < bin) ++end;
    add_bars(std::span(lane).subspan(first, end - first), kind_of, bars);
  }
  return bars;
}

}  // namespace bwprobe::reports::html
