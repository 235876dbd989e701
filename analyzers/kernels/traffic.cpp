#include "analyzers/kernels/traffic.h"

#include <algorithm>
#include <map>
#include <set>

namespace bwprobe {
namespace {

// Bytes in one buffer: no more are useful than lie between the lowest address and the highest.
struct Extent {
  double requested = 0;
  std::uint64_t begin = UINT64_MAX;
  std::uint64_t end = 0;

  void add(const InstructionStats& stats) {
    requested += stats.global.bytes;
    begin = std::min(begin, stats.lowest);
    end = std::max(end, stats.highest + stats.instruction->width);
  }
  [[nodiscard]] double useful() const {
    return end == 0 ? 0 : std::min(requested, static_cast<double>(end - begin));
  }
};

KernelTraffic from_addresses(const std::vector<InstructionStats>& stats) {
  struct Buffer {
    Extent read;
    Extent written;
    Extent both;
  };
  std::map<std::uint64_t, Buffer> buffers;
  KernelTraffic traffic;
  for (const InstructionStats& one : stats) {
    if (!one.is(Space::kGlobal)) continue;
    Buffer& buffer = buffers[one.array_begin];
    if (!one.is(Operation::kStore)) buffer.read.add(one);
    if (!one.is(Operation::kLoad)) buffer.written.add(one);
    buffer.both.add(one);
    if (one.is(Operation::kLoad)) traffic.requested.read += one.global.bytes;
    if (one.is(Operation::kStore)) traffic.requested.written += one.global.bytes;
    if (one.is(Operation::kAtomic)) traffic.atomic += one.global.bytes;
  }
  for (const auto& [begin, buffer] : buffers) {
    traffic.useful.read += buffer.read.useful();
    traffic.useful.written += buffer.written.useful();
    traffic.working_set +=
        std::min(buffer.both.useful(), buffer.read.useful() + buffer.written.useful());
  }
  return traffic;
}

void apply_counters(KernelTraffic& traffic, const CounterSample& counters, const Device& device,
                    bool has_addresses) {
  const auto loaded = counters.get(Metric::kLoadBytes);
  const auto stored = counters.get(Metric::kStoreBytes);
  if (!loaded || !stored) return;
  const auto count = [&](Metric metric) { return counters.get(metric).value_or(0); };
  // Textures and asynchronous copies are no loads, and show only as traffic to L2.
  const auto unseen = [&](Metric at_l2, Metric at_l1) {
    const double bytes = kSectorBytes * (count(at_l2) - count(at_l1));
    return bytes > 0.1 * kSectorBytes * count(at_l2) && count(Metric::kLocalStores) == 0 ? bytes
                                                                                         : 0;
  };
  const ReadWrite hidden{unseen(Metric::kL2ReadSectors, Metric::kLoadSectors),
                         unseen(Metric::kL2WriteSectors, Metric::kStoreSectors)};
  const ReadWrite sampled = traffic.requested;
  traffic.requested = {*loaded + hidden.read, *stored + hidden.written};
  if (sampled.read > 1.5 * traffic.requested.read &&
      count(Metric::kLoadSectors) * kSectorBytes >= 0.9 * sampled.read) {
    traffic.requested.read = sampled.read;
  }
  traffic.is_counted = true;
  constexpr double kFewAtomicsPercent = 2;
  traffic.lacks_atomics = !has_addresses && count(Metric::kAtomicPercent) > kFewAtomicsPercent;

  // Replaying a kernel leaves L2 in an unknown state, so DRAM traffic tells only when it is large.
  const ReadWrite dram{count(Metric::kDramReadBytes), count(Metric::kDramWriteBytes)};
  if (dram.total() > 2.0 * device.l2_bytes) {
    traffic.useful = {std::min(traffic.requested.read, dram.read),
                      std::min(traffic.requested.written, dram.written + device.l2_bytes / 2.0)};
    if (traffic.lacks_atomics) traffic.useful = dram;
    traffic.working_set =
        std::max({traffic.working_set, traffic.useful.read, traffic.useful.written});
  } else if (!has_addresses || hidden.total() > 0) {
    traffic.useful = {
        std::min(traffic.requested.read, kSectorBytes * count(Metric::kL2ReadSectors)),
        traffic.requested.written};
    traffic.working_set = traffic.useful.total();
  }
}

void apply_footprint(KernelTraffic& traffic, const Footprint& footprint, bool is_partial) {
  // The count is good to about 1%, and the bytes that were asked for may be known exactly.
  constexpr double kCountingError = 0.03;
  const auto apply = [&](double& useful, double& requested, std::uint64_t bytes) {
    const auto counted = static_cast<double>(bytes);
    if (is_partial) {
      useful = std::max(useful, counted);
    } else {
      useful = std::abs(counted - requested) <= kCountingError * requested ? requested : counted;
    }
    // Atomics and bulk copies are neither loads nor stores.
    requested = std::max(requested, useful);
  };
  apply(traffic.useful.read, traffic.requested.read, footprint.read);
  apply(traffic.useful.written, traffic.requested.written, footprint.written);
  traffic.on_host = {static_cast<double>(footprint.host_read),
                     static_cast<double>(footprint.host_written)};
  if (is_partial) return;
  traffic.is_measured = true;
  traffic.lacks_atomics = false;
  traffic.working_set = static_cast<double>(footprint.touched);
  traffic.sector_bytes = kSectorBytes * (static_cast<double>(footprint.sectors_read) +
                                         static_cast<double>(footprint.sectors_written));
}

std::set<std::uint64_t> sampled_sectors(const AddressSample& sample) {
  std::set<std::uint64_t> sectors;
  for (const WarpTrace& warp : sample.warps) {
    for (const InstructionTrace& trace : warp.traces) {
      if (sample.instructions[trace.instruction].space != Space::kGlobal) continue;
      for (const Request& request : trace.requests) sectors.insert(request.first / kSectorBytes);
    }
  }
  return sectors;
}

bool touch_the_same_bytes(const AddressSample& first, const AddressSample& second) {
  const std::set<std::uint64_t> before = sampled_sectors(first);
  const std::set<std::uint64_t> after = sampled_sectors(second);
  const auto shared =
      std::ranges::count_if(after, [&](std::uint64_t sector) { return before.contains(sector); });
  return !after.empty() && static_cast<double>(shared) >= 0.9 * static_cast<double>(after.size());
}

}  // namespace

bool has_unseen_accesses(const KernelGroup& group) {
  return group.addresses != nullptr &&
         std::ranges::count(group.addresses->code, CodeKind::kUnseenAccess, &CodeSite::kind) > 0;
}

std::optional<KernelTraffic> traffic_of(const KernelGroup& group,
                                        const std::vector<InstructionStats>& stats,
                                        const Device& device) {
  KernelTraffic traffic = from_addresses(stats);
  const bool has_addresses = group.addresses != nullptr && !group.addresses->incomplete;
  if (group.counters != nullptr) apply_counters(traffic, *group.counters, device, has_addresses);
  const bool is_partial = has_unseen_accesses(group);
  const Footprint footprint = group.addresses != nullptr ? group.addresses->footprint : Footprint{};
  const bool has_footprint =
      footprint.is_measured && (footprint.touched > 0 || traffic.touched() == 0);
  if (!traffic.is_counted && (is_partial || (!has_addresses && !has_footprint)))
    return std::nullopt;
  if (has_footprint) apply_footprint(traffic, footprint, is_partial);
  traffic.repeats_addresses = group.next_addresses != nullptr &&
                              touch_the_same_bytes(*group.addresses, *group.next_addresses);
  return traffic;
}

}  // namespace bwprobe
