#include "capture/limits.h"

#include <map>
#include <set>

#include "capture/encoding.h"
#include "capture/for_each_record.h"

namespace bwprobe::limits {
namespace {

// How much more than its address samples hold a capture may have analysed, in requests.
constexpr std::uint64_t kRepeatedRequests = 1'000'000;

template <class List>
std::size_t cut(List& list, std::size_t most) {
  const std::size_t surplus = list.size() - std::min(list.size(), most);
  list.resize(list.size() - surplus);
  return surplus;
}

template <class T>
constexpr std::size_t kBytesOfTextIn = kTextBytes;
template <>
constexpr std::size_t kBytesOfTextIn<OutputLine> = kOutputLineBytes;
template <>
constexpr std::size_t kBytesOfTextIn<RangeMark> = kRangeNameBytes;
template <>
constexpr std::size_t kBytesOfTextIn<TensorOp> = kRangeNameBytes;
template <>
constexpr std::size_t kBytesOfTextIn<KernelShape> = kKernelNameBytes;
template <>
constexpr std::size_t kBytesOfTextIn<LaunchKey> = kKernelNameBytes;
template <>
constexpr std::size_t kBytesOfTextIn<LaunchFailure> = kKernelNameBytes;
template <>
constexpr std::size_t kBytesOfTextIn<DebugFunction> = kKernelNameBytes;
template <>
constexpr std::size_t kBytesOfTextIn<ParentKernel> = kKernelNameBytes;
template <>
constexpr std::size_t kBytesOfTextIn<UnreplayedKernel> = kKernelNameBytes;

template <class T>
void cut_texts(T& value, std::size_t most = kTextBytes) {
  if constexpr (std::is_same_v<T, std::string>) {
    cut(value, most);
  } else if constexpr (encoding::Struct<T>) {
    std::apply([](auto&... field) { (cut_texts(field, kBytesOfTextIn<T>), ...); }, value.fields());
  } else if constexpr (std::is_class_v<T>) {
    for (auto& element : value) cut_texts(element);
  }
}

std::size_t drop_surplus_devices(Capture& capture) {
  std::size_t dropped = 0;
  std::set<std::string> models;
  for (Process& process : capture.processes) {
    dropped += cut(process.devices, kDevices);
    dropped += std::erase_if(process.devices, [&](const Device& device) {
      if (models.size() < kDevices) models.insert(device.name);
      return !models.contains(device.name);
    });
  }
  return dropped;
}

std::uint64_t size_of(const AddressSample& sample) {
  std::uint64_t size = sample.instructions.size() + sample.local_instructions.size() +
                       sample.warps.size() + sample.code.size() + sample.outline.size();
  for (const WarpTrace& warp : sample.warps) {
    for (const InstructionTrace& trace : warp.traces) size += trace.requests.size();
  }
  return size;
}

std::uint64_t size_of(const StallSample& sample) {
  return sample.outline.size() + sample.places.size() + sample.counts.size();
}

// A sample is analysed once for each process that has its kernel. A recording has a sample from
// each of those, of which the first is used, so it does not come near this limit.
template <class Sample>
std::size_t drop_overused(std::vector<Sample>& samples, const Capture& capture) {
  std::map<std::string_view, std::uint64_t> users;
  for (const Process& process : capture.processes) {
    std::set<std::string_view> names;
    for (const KernelShape& shape : process.shapes) {
      if (names.insert(shape.name).second) ++users[shape.name];
    }
  }
  std::uint64_t allowance = kRepeatedRequests;
  for (const Sample& sample : samples) allowance += size_of(sample);
  std::set<LaunchKey> kept;
  return std::erase_if(samples, [&](const Sample& sample) {
    if (kept.contains(sample.launch)) return false;
    const auto entry = users.find(sample.launch.name);
    const std::uint64_t cost = entry == users.end() ? 0 : entry->second * size_of(sample);
    if (cost > allowance) return true;
    allowance -= cost;
    kept.insert(sample.launch);
    return false;
  });
}

}  // namespace

std::size_t enforce(Capture& capture) {
  std::size_t dropped = cut(capture.processes, kProcesses) + cut(capture.losses, kLosses) +
                        cut(capture.ceilings, kDevices) + cut(capture.tracing_costs, 1) +
                        cut(capture.followed_work, kFollowedWork) +
                        cut(capture.unreplayed_kernels, kLosses);
  for_each_record(capture, [](auto& record) { cut_texts(record); });
  for (Process& process : capture.processes) {
    for (Site& site : process.sites) cut(site.frames, kFrames);
    for (TensorOp& op : process.tensor_ops) cut(op.operands, kOperands);
    dropped += cut(process.libraries, kLosses);
  }
  dropped += std::erase_if(capture.ceilings,
                           [](const Ceilings& c) { return c.points.size() > kCeilingPoints; });
  dropped += std::erase_if(capture.counter_samples,
                           [](const CounterSample& s) { return s.values.size() > kMetrics; });
  dropped += std::erase_if(capture.line_samples, [](const LineSample& s) {
    return std::max(s.lines.size(), s.code.size()) > kCountedLines;
  });
  dropped += std::erase_if(capture.stall_samples,
                           [](const StallSample& s) { return s.outline.size() > kMostOps; });
  dropped += std::erase_if(capture.address_samples,
                           [](const AddressSample& s) { return s.outline.size() > kMostOps; });
  dropped += std::erase_if(capture.followed_work, [](const FollowedWork& w) {
    return std::max({w.read.size(), w.written.size(), w.pointers.size()}) > kExtents;
  });
  return dropped + drop_surplus_devices(capture) + drop_overused(capture.address_samples, capture) +
         drop_overused(capture.stall_samples, capture);
}

}  // namespace bwprobe::limits
