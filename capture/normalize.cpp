#include "capture/normalize.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "capture/limits.h"

namespace bwprobe {
namespace {

// Generous, yet small enough that no sum or quotient of them overflows.
constexpr Time kMaxInstant = Time{1} << 61;
constexpr Time kMaxDuration = Time{1} << 46;
constexpr Time kMaxKernelTime = Time{1} << 60;  // Of a whole process.
constexpr std::uint64_t kMaxBytes = std::uint64_t{1} << 46;
constexpr std::uint64_t kMaxAddress = std::uint64_t{1} << 62;

// False for NaN too.
bool is_moderate(double value) { return value >= 1e-12 && value <= 1e18; }

bool is_instant(Time time) { return time >= 0 && time < kMaxInstant; }

template <class Record>
bool has_sane_times(const Record& record) {
  return is_instant(record.start) && record.duration >= 0 && record.duration < kMaxDuration;
}

bool is_launchable(const Dim3& grid, const Dim3& block) {
  return grid.y <= 65535 && grid.z <= 65535 && grid.count() > 0 && block.x <= 1024 &&
         block.y <= 1024 && block.z <= 1024 && block.count() > 0 && block.count() <= 1024;
}

bool is_sane(const Device& device) {
  return device.sm_count > 0 && device.sm_clock_khz > 0 && device.blocks_per_sm > 0 &&
         device.threads_per_sm >= kWarpSize;
}

bool is_sane(const Rates& rates) {
  return std::apply([](auto... rate) { return ((rate == 0) && ...) || (is_moderate(rate) && ...); },
                    rates.fields());
}

bool is_sane(const ProductRates& rates) {
  return std::apply([](auto... rate) { return ((rate == 0 || is_moderate(rate)) && ...); },
                    rates.fields());
}

bool is_sane(const Ceilings& ceilings) {
  return is_sane(ceilings.rates) && is_sane(ceilings.products) &&
         std::ranges::all_of(ceilings.points,
                             [&](const BandwidthPoint& point) {
                               return is_moderate(point.bandwidth) && point.working_set > 0;
                             }) &&
         is_moderate(ceilings.pinned_upload) && is_moderate(ceilings.pinned_download) &&
         (ceilings.pinned_both_ways == 0 || is_moderate(ceilings.pinned_both_ways)) &&
         is_moderate(ceilings.launch_ns) && is_moderate(ceilings.empty_kernel_ns);
}

bool is_sane(const TracingCost& cost) {
  return std::apply([](auto... added) { return ((added >= 0 && added < kSecond) && ...); },
                    cost.added.fields());
}

bool is_sane(const CounterSample& sample) {
  return std::ranges::all_of(sample.values, [](const MetricValue& entry) {
    return entry.value == 0 || is_moderate(entry.value);
  });
}

bool is_sane(const Request& request) {
  std::uint64_t address = request.first;
  return static_cast<std::size_t>(std::popcount(request.lanes)) == request.steps.size() + 1 &&
         address < kMaxAddress && std::ranges::all_of(request.steps, [&](std::int64_t step) {
           return (address += static_cast<std::uint64_t>(step)) < kMaxAddress;
         });
}

bool is_sane(const Instruction& instruction) {
  return instruction.width > 0 && instruction.width <= 64 && instruction.space <= Space::kLocal &&
         instruction.operation <= Operation::kAtomic;
}

bool is_sane(const CodeSite& site) { return site.kind <= kLastCodeKind; }

bool is_sane(const UnreplayedKernel& kernel) {
  return kernel.reason <= UnreplayedKernel::Reason::kNoRoom;
}
bool is_sane(const Allocation& allocation) {
  return allocation.address < kMaxAddress && allocation.size < kMaxAddress;
}

bool is_sane(const Extent& extent) {
  return extent.address < kMaxAddress && extent.size > 0 && extent.size < kMaxAddress &&
         extent.bytes > 0 && extent.bytes < kMaxBytes && extent.uses >= 1 &&
         is_moderate(extent.uses) && extent.disorder >= 0 && extent.disorder <= 1;
}

template <class Part>
bool are_sane(const std::vector<Part>& parts) {
  return std::ranges::all_of(parts, [](const Part& part) { return is_sane(part); });
}

bool is_sane(const LineSample& sample) {
  return are_sane(sample.code) && std::ranges::all_of(sample.lines, [](const LineCount& line) {
           return line.instructions > 0 && line.active_lanes / kWarpSize <= line.instructions;
         });
}

bool is_sane(const std::vector<Op>& outline) {
  return std::ranges::all_of(outline, [&](const Op& op) {
    const auto is_within = [&](std::int64_t distance) {
      const std::int64_t index = &op - outline.data() + distance;
      return index >= 0 && index < std::ssize(outline);
    };
    return op.kind <= kLastOpKind && op.note <= kLastCodeKind && op.carried <= kLastCarried &&
           is_within(op.jump) && is_within(op.address_source);
  });
}

bool is_sane(const StallSample& sample) {
  return is_sane(sample.outline) && sample.in_callees < kMaxBytes &&
         std::ranges::is_sorted(sample.places, {}, &CodePlace::first_op) &&
         std::ranges::all_of(sample.counts, [&](const StallCount& count) {
           return count.op < sample.outline.size() && count.stall <= kLastStall &&
                  count.samples < kMaxBytes;
         });
}

bool is_sane(const FollowedWork& work) {
  const auto are_in_order = [](const std::vector<Extent>& extents) {
    return are_sane(extents) &&
           std::ranges::adjacent_find(extents, [](const Extent& a, const Extent& b) {
             return b.address < a.end();
           }) == extents.end();
  };
  return are_in_order(work.read) && are_in_order(work.written) &&
         std::ranges::all_of(work.pointers, [](std::uint64_t at) { return at < kMaxAddress; });
}

bool is_sane(const WarpTrace& warp, const AddressSample& sample) {
  return warp.block < sample.launch.grid.count() &&
         std::uint64_t{warp.warp} * kWarpSize < sample.launch.block.count() &&
         std::ranges::all_of(warp.traces, [&](const InstructionTrace& trace) {
           return trace.instruction < sample.instructions.size() && !trace.requests.empty() &&
                  trace.executions >= trace.requests.size() &&
                  trace.active_lanes >= trace.executions && are_sane(trace.requests);
         });
}

bool is_sane(const AddressSample& sample) {
  return is_launchable(sample.launch.grid, sample.launch.block) && !sample.warps.empty() &&
         sample.replayed_time >= 0 && sample.replayed_time < kMaxDuration &&
         are_sane(sample.instructions) && are_sane(sample.local_instructions) &&
         are_sane(sample.allocations) && are_sane(sample.code) && is_sane(sample.outline) &&
         std::ranges::is_sorted(sample.allocations, {}, &Allocation::address) &&
         std::ranges::all_of(sample.warps, [&](const WarpTrace& w) { return is_sane(w, sample); });
}

bool is_sane(const Call& call, const Process& process) {
  if (call.kind > kLastCallKind || !has_sane_times(call) || call.amount >= kMaxBytes) return false;
  if (call.site != kNoIndex && call.site >= process.sites.size()) return false;
  if (call.kind == CallKind::kFailedLaunch) return call.amount < process.launch_failures.size();
  return !uses_stream(call.kind) || call.stream < process.streams.size();
}

bool is_sane(const Operand& operand) {
  constexpr std::int64_t kMost = kMaxBytes;
  if (operand.sizes.size() > limits::kRank || operand.element > Element::kSetting) return false;
  const auto is_within = [](std::int64_t number) { return number > -kMost && number < kMost; };
  if (operand.element == Element::kSetting) return std::ranges::all_of(operand.sizes, is_within);
  std::int64_t count = 1;
  return operand.strides.size() == operand.sizes.size() &&
         std::ranges::all_of(operand.strides, is_within) &&
         std::ranges::all_of(operand.sizes, [&](std::int64_t size) {
           return size > 0 && size < kMost / count && (count *= size) > 0;
         });
}

template <class Record, class Predicate>
std::size_t keep_if(std::vector<Record>& table, Predicate is_good) {
  return std::erase_if(table, [&](const Record& record) { return !is_good(record); });
}

template <class Record, class Key>
void sort_by(std::vector<Record>& table, Key key) {
  const auto less = [&](const Record& a, const Record& b) { return key(a) < key(b); };
  if (!std::is_sorted(table.begin(), table.end(), less)) {
    std::stable_sort(table.begin(), table.end(), less);
  }
}

// They are known by their positions, so they are mended rather than dropped. A tensor without plain
// sizes, such as a nested one, is no loss.
void mend(std::vector<TensorOp>& ops) {
  std::vector<std::size_t> depths;
  for (TensorOp& op : ops) {
    keep_if(op.operands, [](const Operand& operand) { return is_sane(operand); });
    if (op.parent >= depths.size() || depths[op.parent] == limits::kOpDepth) op.parent = kNoIndex;
    depths.push_back(op.parent == kNoIndex ? 1 : depths[op.parent] + 1);
  }
}

std::size_t normalize(Process& process) {
  const auto timed = [](const auto& record) { return has_sane_times(record); };
  const auto moved = [](const auto& r) { return has_sane_times(r) && r.bytes < kMaxBytes; };
  std::size_t dropped = keep_if(process.devices, [](const Device& d) { return is_sane(d); });
  dropped += keep_if(process.calls, [&](const Call& call) { return is_sane(call, process); });
  Time kernel_time = 0;
  dropped += keep_if(process.kernels, [&](const KernelRun& run) {
    return has_sane_times(run) && run.shape < process.shapes.size() &&
           is_launchable(process.shapes[run.shape].grid, process.shapes[run.shape].block) &&
           kernel_time < kMaxKernelTime && (kernel_time += run.duration) < kMaxKernelTime;
  });
  dropped += keep_if(process.transfers, [&](const Transfer& transfer) {
    return moved(transfer) && transfer.kind <= TransferKind::kMemset;
  });
  dropped += keep_if(process.clock_reads, [&](const ClockRead& read) {
    return is_instant(read.time) && is_instant(read.value) &&
           (read.site == kNoIndex || read.site < process.sites.size());
  });
  dropped += keep_if(process.host_samples, [&](const HostSample& sample) {
    return is_instant(sample.time) && sample.state <= HostState::kSleeping &&
           (sample.site == kNoIndex || sample.site < process.sites.size());
  });
  mend(process.tensor_ops);
  dropped += keep_if(process.calls_in_ops,
                     [&](const CallInOp& call) { return call.op < process.tensor_ops.size(); });
  dropped += keep_if(process.range_marks, [](const RangeMark& m) { return is_instant(m.time); });
  dropped += keep_if(process.timing_modes, [](const TimingMode& m) { return is_instant(m.time); });
  dropped += keep_if(process.overheads, timed) + keep_if(process.migrations, moved);

  const auto start = [](const auto& record) { return record.start; };
  const auto time = [](const auto& record) { return record.time; };
  const auto correlation = [](const auto& r) { return std::pair(r.correlation, r.start); };
  sort_by(process.calls, start);
  sort_by(process.kernels, correlation);
  sort_by(process.transfers, correlation);
  sort_by(process.calls_in_ops, [](const CallInOp& call) { return call.correlation; });
  sort_by(process.clock_reads, time);
  sort_by(process.host_samples, time);
  sort_by(process.range_marks, time);
  sort_by(process.timing_modes, time);
  sort_by(process.overheads, start);
  sort_by(process.migrations, start);
  return dropped;
}

}  // namespace

void normalize(Capture& capture) {
  const std::size_t surplus = limits::enforce(capture);
  const auto sane = [](const auto& record) { return is_sane(record); };
  std::size_t dropped =
      keep_if(capture.ceilings, sane) + keep_if(capture.counter_samples, sane) +
      keep_if(capture.address_samples, sane) + keep_if(capture.tracing_costs, sane) +
      keep_if(capture.line_samples, sane) + keep_if(capture.followed_work, sane) +
      keep_if(capture.stall_samples, sane) + keep_if(capture.unreplayed_kernels, sane);
  dropped += keep_if(capture.output, [](const OutputLine& line) { return is_instant(line.time); });
  const auto launch = [](const auto& sample) -> const LaunchKey& { return sample.launch; };
  sort_by(capture.counter_samples, launch);
  sort_by(capture.address_samples, launch);
  sort_by(capture.line_samples, launch);
  sort_by(capture.stall_samples, launch);
  sort_by(capture.output, [](const OutputLine& line) { return line.time; });
  for (Process& process : capture.processes) dropped += normalize(process);
  if (surplus > 0) {
    capture.losses.push_back(Loss::of_work(
        fmt::format("{} records were beyond the limits of a capture and were left out", surplus),
        ""));
  }
  if (dropped > 0) {
    capture.losses.push_back(
        {View::kTimeline, fmt::format("{} records made no sense and were left out", dropped), ""});
  }
}

}  // namespace bwprobe
