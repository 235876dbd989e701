#include "analyzers/timeline/timeline.h"

#include <utility>

namespace bwprobe {
namespace {

// What a launch call takes at most once its kernel is loaded.
constexpr Time kWarmLaunchCall = 20'000;
// The versions of CUDA that brought cuEventElapsedTime_v2 and cuCtxSynchronize_v2.
constexpr std::uint32_t kNewEventTimers = 12080;
constexpr std::uint32_t kNewDeviceWaits = 13000;

template <class Record, class Predicate>
void add_intervals(std::vector<Interval>& to, const std::vector<Record>& records,
                   Predicate is_wanted) {
  for (const Record& record : records) {
    if (is_wanted(record)) to.push_back({record.start, record.end()});
  }
}

template <class Record, class Kind>
std::vector<Interval> intervals_of(const std::vector<Record>& records, Kind kind,
                                   std::vector<Interval> more = {}) {
  add_intervals(more, records, [&](const Record& record) { return record.kind == kind; });
  return more;
}

bool records_events_but_reads_none(const Process& process) {
  const auto count = [&](CallKind kind) {
    return std::ranges::count(process.calls, kind, &Call::kind);
  };
  return count(CallKind::kEventRecord) >= 2 && count(CallKind::kEventElapsed) == 0 &&
         count(CallKind::kEventNotReady) == 0;
}

std::vector<Interval> first_launches(const KernelGroups& kernels) {
  std::vector<Interval> calls;
  std::set<std::string_view> seen;
  for (const KernelGroup& group : kernels.groups) {
    if (seen.insert(group.shape->name).second) {
      calls.push_back({group.first_call->start, group.first_call->end() - kWarmLaunchCall});
    }
  }
  return calls;
}

std::map<Time, double> pinned_bytes_of(const Process& process) {
  std::map<Time, double> from = {{-1, 0}};
  std::map<std::uint64_t, double> sizes;  // By address.
  double bytes = 0;
  for (const Call& call : process.calls) {
    if (call.kind == CallKind::kAllocHost) {
      from[call.start] = bytes += sizes[call.object] = static_cast<double>(call.amount);
    } else if (call.kind == CallKind::kFree) {
      if (const auto freed = sizes.extract(call.object)) from[call.start] = bytes -= freed.mapped();
    }
  }
  return from;
}

Framework framework_of(const Process& process) {
  if (!runs_python(process)) return Framework::kNone;
  static const std::map<std::string, Framework> known = {
      {"PyTorch", Framework::kPyTorch}, {"JAX", Framework::kJax}, {"CuPy", Framework::kCuPy}};
  std::map<Framework, std::size_t> sites;
  const auto count = [&](const std::string& library) {
    if (const auto found = known.find(library); found != known.end()) ++sites[found->second];
  };
  for (const Site& site : process.sites) count(site.library);
  for (const Library& library : process.libraries) count(library.name);
  const auto most =
      std::ranges::max_element(sites, {}, [](const auto& entry) { return entry.second; });
  return most == sites.end() ? Framework::kOtherPython : most->first;
}

}  // namespace

Timeline::Timeline(const Capture& capture, const Process& recorded, const Crowding& crowding)
    : process(&recorded),
      measured_ceilings(&capture.ceilings),
      framework(framework_of(recorded)),
      work(list_work(recorded)) {
  RangeIndex index(recorded);
  for (Work& item : work) item.range = index.range_at(item.call->thread, item.call->start);
  ranges = index.ranges();
  event_pairs = order_work(recorded, work);
  const auto only_the_driver_has = [&](std::uint32_t version) {
    const std::uint32_t toolkit = capture.recording.toolkit_version;
    return toolkit != 0 && toolkit < version && first_device().driver_version >= version;
  };
  may_lack_device_waits = only_the_driver_has(kNewDeviceWaits);
  may_lack_event_timers =
      only_the_driver_has(kNewEventTimers) && records_events_but_reads_none(recorded);
  for (const DebugFunction& function : recorded.debug_functions)
    debug_functions.insert(function.name);

  pinned_bytes = pinned_bytes_of(recorded);

  const auto all = [](const auto&) { return true; };
  std::vector<Interval> intervals;
  add_intervals(intervals, recorded.migrations, all);
  migrations = IntervalSet(std::exchange(intervals, {}));
  kernels = group_kernels(capture, recorded, work, migrations, crowding);
  for (const KernelGroup& group : kernels.groups) {
    const Device& whole = device(group.shape->device);
    if (group.sm_count == 0 || group.sm_count >= whole.sm_count) continue;
    partitions.try_emplace({whole.ordinal, group.sm_count}, whole).first->second.sm_count =
        group.sm_count;
  }

  intervals.reserve(recorded.kernels.size() + recorded.transfers.size());
  add_intervals(intervals, recorded.kernels, all);
  add_intervals(intervals, recorded.transfers, all);
  gpu_busy = IntervalSet(std::move(intervals));
  saving = IntervalSet(intervals_of(recorded.overheads, OverheadKind::kSaving));
  profiler_overhead =
      IntervalSet(intervals_of(recorded.overheads, OverheadKind::kProfiler, saving.intervals()));
  tracing_delay = TracingDelay(capture, recorded, work, profiler_overhead, saving);

  const auto delay = [&](std::vector<Interval> set_up) {
    return IntervalSet(std::move(set_up)).without(gpu_busy).without(profiler_overhead);
  };
  context_creation = delay(intervals_of(recorded.calls, CallKind::kCreateContext));
  compilation =
      delay(intervals_of(recorded.overheads, OverheadKind::kJit)).without(context_creation);
  loading = delay(intervals_of(
                      recorded.overheads, OverheadKind::kModuleLoad,
                      intervals_of(recorded.calls, CallKind::kLoadModule, first_launches(kernels))))
                .without(context_creation)
                .without(compilation);
}

const Device& Timeline::device(std::uint32_t ordinal) const {
  static const Device unknown;
  const auto found = std::ranges::find(process->devices, ordinal, &Device::ordinal);
  return found == process->devices.end() ? unknown : *found;
}

const Device& Timeline::device_of(const KernelGroup& group) const {
  const auto part = partitions.find({group.shape->device, group.sm_count});
  return part == partitions.end() ? device(group.shape->device) : part->second;
}

CeilingModel Timeline::ceilings(const Device& of) const {
  const auto found = std::ranges::find_if(*measured_ceilings, [&](const Ceilings& c) {
    // Another process lowers what is measured, and a low ceiling would hide every fault.
    return c.device.uuid == of.uuid && c.doubt.empty();
  });
  return {of, found == measured_ceilings->end() ? nullptr : &*found};
}

std::optional<Location> Timeline::location_of(std::uint32_t site) const {
  if (site == kNoIndex || process->sites[site].frames.empty()) return std::nullopt;
  const std::vector<Location>& frames = process->sites[site].frames;
  // In some captures, the first is nvcc's host function for the kernel, on its line of definition.
  const bool is_stub = frames.size() > 1 && frames[0].text.find("__global__") != std::string::npos;
  return frames[is_stub ? 1 : 0];
}

}  // namespace bwprobe
