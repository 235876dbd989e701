#include "capture/normalize.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

namespace bwprobe {
namespace {

// Generous, yet small enough that sums over a whole capture cannot overflow.
constexpr Time kMaxInstant = Time{1} << 61;
constexpr Time kMaxDuration = Time{1} << 46;
constexpr std::uint64_t kMaxBytes = std::uint64_t{1} << 46;
constexpr std::uint64_t kMaxAddress = std::uint64_t{1} << 62;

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

bool is_sane(const Ceilings& ceilings) {
  const auto is_rate = [](double value) { return std::isfinite(value) && value > 0; };
  return std::ranges::all_of(ceilings.points,
                             [&](const BandwidthPoint& point) {
                               return is_rate(point.bandwidth) && point.working_set > 0;
                             }) &&
         is_rate(ceilings.pinned_upload) && is_rate(ceilings.pinned_download) &&
         is_rate(ceilings.launch_ns) && is_rate(ceilings.empty_kernel_ns);
}

bool is_sane(const CounterSample& sample) {
  return std::ranges::all_of(sample.values, [](const MetricValue& entry) {
    return std::isfinite(entry.value) && entry.value >= 0;
  });
}

bool is_sane(const Request& request) {
  constexpr auto kMaxStep = static_cast<std::int64_t>(kMaxAddress >> 5);
  return static_cast<std::size_t>(std::popcount(request.lanes)) == request.steps.size() + 1 &&
         request.first < kMaxAddress && std::ranges::all_of(request.steps, [](std::int64_t step) {
           return step > -kMaxStep && step < kMaxStep;
         });
}

bool is_sane(const AddressSample& sample) {
  for (const WarpTrace& warp : sample.warps) {
    for (const InstructionTrace& trace : warp.traces) {
      if (trace.instruction >= sample.instructions.size() || trace.requests.empty() ||
          trace.executions < trace.requests.size() ||
          !std::ranges::all_of(trace.requests, [](const Request& r) { return is_sane(r); })) {
        return false;
      }
    }
  }
  const auto has_width = [](const Instruction& i) { return i.width > 0 && i.width <= 64; };
  return !sample.warps.empty() && std::ranges::all_of(sample.local_instructions, has_width) &&
         is_launchable(sample.launch.grid, sample.launch.block) &&
         std::ranges::all_of(sample.instructions, has_width) &&
         std::ranges::all_of(sample.allocations, [](const Allocation& a) {
           return a.address < kMaxAddress && a.size < kMaxAddress;
         });
}

bool uses_stream(CallKind kind) {
  return kind <= CallKind::kStreamWait || kind == CallKind::kStreamSync;
}

bool is_sane(const Call& call, const Process& process) {
  if (call.kind > CallKind::kEventNotReady || !has_sane_times(call) || call.amount >= kMaxBytes)
    return false;
  if (call.site != kNoIndex && call.site >= process.sites.size()) return false;
  if (call.kind == CallKind::kFailedLaunch) return call.amount < process.launch_failures.size();
  return !uses_stream(call.kind) || call.stream < process.streams.size();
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

std::size_t normalize(Process& process) {
  const auto timed = [](const auto& record) { return has_sane_times(record); };
  const auto moved = [](const auto& r) { return has_sane_times(r) && r.bytes < kMaxBytes; };
  std::size_t dropped = keep_if(process.devices, [](const Device& d) { return is_sane(d); });
  dropped += keep_if(process.calls, [&](const Call& call) { return is_sane(call, process); });
  dropped += keep_if(process.kernels, [&](const KernelRun& run) {
    return has_sane_times(run) && run.shape < process.shapes.size() &&
           is_launchable(process.shapes[run.shape].grid, process.shapes[run.shape].block);
  });
  dropped += keep_if(process.transfers, [&](const Transfer& transfer) {
    return moved(transfer) && transfer.kind <= TransferKind::kMemset;
  });
  dropped += keep_if(process.clock_reads, [&](const ClockRead& read) {
    return is_instant(read.time) && is_instant(read.value) &&
           (read.site == kNoIndex || read.site < process.sites.size());
  });
  dropped += keep_if(process.range_marks, [](const RangeMark& m) { return is_instant(m.time); });
  dropped += keep_if(process.overheads, timed) + keep_if(process.migrations, moved);

  const auto start = [](const auto& record) { return record.start; };
  const auto time = [](const auto& record) { return record.time; };
  const auto correlation = [](const auto& r) { return std::pair(r.correlation, r.start); };
  sort_by(process.calls, start);
  sort_by(process.kernels, correlation);
  sort_by(process.transfers, correlation);
  sort_by(process.clock_reads, time);
  sort_by(process.range_marks, time);
  sort_by(process.overheads, start);
  sort_by(process.migrations, start);
  return dropped;
}

}  // namespace

void normalize(Capture& capture) {
  const auto sane = [](const auto& record) { return is_sane(record); };
  std::size_t dropped = keep_if(capture.ceilings, sane) + keep_if(capture.counter_samples, sane) +
                        keep_if(capture.address_samples, sane);
  dropped += keep_if(capture.output, [](const OutputLine& line) { return is_instant(line.time); });
  sort_by(capture.output, [](const OutputLine& line) { return line.time; });
  for (Process& process : capture.processes) dropped += normalize(process);
  if (dropped > 0) {
    capture.losses.push_back(
        {View::kTimeline, fmt::format("{} records made no sense and were left out", dropped), ""});
  }
}

}  // namespace bwprobe
