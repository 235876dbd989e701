#include "analyzers/timeline/timeline.h"

namespace bwprobe {

Timeline::Timeline(const Capture& capture, const Process& recorded) : process(&recorded), work(list_work(recorded)) {
  RangeIndex index(recorded);
  for (Work& item : work) item.range = index.range_at(item.call->thread, item.call->start);
  ranges = index.ranges();
  event_pairs = order_work(recorded, work);
  kernels = group_kernels(capture, recorded, work);

  std::vector<Interval> busy;
  busy.reserve(recorded.kernels.size() + recorded.transfers.size());
  for (const KernelRun& run : recorded.kernels) busy.push_back({run.start, run.end()});
  for (const Transfer& transfer : recorded.transfers) busy.push_back({transfer.start, transfer.end()});
  gpu_busy = IntervalSet(std::move(busy));

  std::vector<Interval> ours;
  for (const Overhead& overhead : recorded.overheads) {
    if (overhead.kind == OverheadKind::kProfiler) ours.push_back({overhead.start, overhead.end()});
  }
  profiler_overhead = IntervalSet(std::move(ours));
}

const Device* Timeline::device(std::uint32_t ordinal) const {
  const auto found = std::ranges::find(process->devices, ordinal, &Device::ordinal);
  return found == process->devices.end() ? nullptr : &*found;
}

std::optional<Location> Timeline::location_of(std::uint32_t site) const {
  if (site == kNoIndex || process->sites[site].frames.empty()) return std::nullopt;
  return process->sites[site].frames.front();
}

}  // namespace bwprobe
