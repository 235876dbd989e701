#include "analyzers/device/ceiling_model.h"

#include <algorithm>
#include <cmath>

namespace bwprobe {
namespace {

constexpr double kTypicalShareOfPeak = 0.88;
constexpr double kTypicalL2OverPeak = 3;
constexpr double kTypicalPinnedTransfer = 12;  // PCIe 3, so that no gain is overstated.
constexpr double kTypicalPageableTransfer = 6;
constexpr double kTypicalShareBothWays = 0.75;
constexpr double kTypicalLaunchNs = 4000;
constexpr double kTypicalEmptyKernelNs = 1000;
constexpr double kBeyondAnyCache = 1e18;
constexpr double kThreadsPerMeasuredBlock = 256;
constexpr double kTypicalCachedShareOfL2 = 0.75;
constexpr double kClearlyAboveDram = 1.1;
constexpr double kTypicalLoadLatencyNs = 560;
constexpr double kTypicalDramBytesPerLoneSector = 256;
constexpr double kTypicalCyclesPerAtomic = 3.5;
constexpr double kTypicalSmBytesPerCycle = 48;

}  // namespace

double CeilingModel::dram(double write_share) const { return warm(write_share, kBeyondAnyCache); }

double CeilingModel::warm(double write_share, double working_set) const {
  // Time per byte is interpolated, from a pure read or write to the even mix of a copy.
  const double pure = 1 / tuned(write_share < 0.5 ? Traffic::kRead : Traffic::kWrite, working_set);
  return 1 / std::lerp(1 / tuned(Traffic::kCopy, working_set), pure, std::abs(2 * write_share - 1));
}

double CeilingModel::best() const {
  if (measured_ == nullptr || measured_->points.empty())
    return kTypicalL2OverPeak * device_->peak_bandwidth();
  return std::ranges::max(measured_->points, {}, &BandwidthPoint::bandwidth).bandwidth;
}

double CeilingModel::tuned(Traffic traffic, double working_set) const {
  const BandwidthPoint* below = nullptr;
  const BandwidthPoint* above = nullptr;
  if (measured_ != nullptr) {
    for (const BandwidthPoint& point : measured_->points) {
      if (point.traffic != traffic || point.width != 0) continue;
      if (static_cast<double>(point.working_set) <= working_set) {
        if (below == nullptr || point.working_set > below->working_set) below = &point;
      } else if (above == nullptr || point.working_set < above->working_set) {
        above = &point;
      }
    }
  }
  if (below == nullptr && above == nullptr)
    return std::max(kTypicalShareOfPeak * device_->peak_bandwidth(), 1.0);
  if (below == nullptr || above == nullptr) return (below != nullptr ? below : above)->bandwidth;
  const auto from = static_cast<double>(below->working_set);
  return std::lerp(
      below->bandwidth, above->bandwidth,
      std::log(working_set / from) / std::log(static_cast<double>(above->working_set) / from));
}

double CeilingModel::copy_of_width(std::uint32_t width) const {
  const BandwidthPoint* largest = nullptr;
  if (measured_ == nullptr) return 0;
  for (const BandwidthPoint& point : measured_->points) {
    if (point.traffic == Traffic::kCopy && point.width == width &&
        (largest == nullptr || point.working_set > largest->working_set)) {
      largest = &point;
    }
  }
  return largest == nullptr ? 0 : largest->bandwidth;
}

double CeilingModel::share_with_thread_bytes(double bytes) const {
  // A copy's thread moves twice its access width.
  const double step = std::clamp(std::log2(std::max(bytes, 1.0) / 2), 0.0, 4.0);
  const double lower = copy_of_width(1U << static_cast<int>(std::floor(step)));
  const double upper = copy_of_width(1U << static_cast<int>(std::ceil(step)));
  if (lower == 0 || upper == 0) return 1;
  return std::min(std::lerp(lower, upper, step - std::floor(step)) / dram(0.5), 1.0);
}

double CeilingModel::cached_bytes() const {
  double most = 0;
  if (measured_ != nullptr) {
    const double least = kClearlyAboveDram * dram(0.5);
    for (const BandwidthPoint& point : measured_->points) {
      if (point.traffic == Traffic::kCopy && point.width == 0 && point.bandwidth >= least)
        most = std::max(most, static_cast<double>(point.working_set));
    }
  }
  // A small L2 is never seen to beat DRAM, as a launch that fits in it is too short.
  return most > 0 ? most : kTypicalCachedShareOfL2 * device_->l2_bytes;
}

Rates CeilingModel::rates() const {
  if (measured_ != nullptr && measured_->rates.block_start_ns > 0) return measured_->rates;
  // With a byte a thread, a copy only waits for its blocks to start.
  const double byte_copy = copy_of_width(1);
  return {.block_start_ns = byte_copy > 0 ? 2 * kThreadsPerMeasuredBlock / byte_copy : 0,
          .load_latency_ns = kTypicalLoadLatencyNs,
          .lone_sector_ns = kTypicalDramBytesPerLoneSector / dram(0.5),
          .atomic_turn_ns = kTypicalCyclesPerAtomic / cycles_per_ns(),
          .sm_bandwidth = kTypicalSmBytesPerCycle * cycles_per_ns()};
}

double CeilingModel::cycles_per_ns() const {
  return measured_ != nullptr && measured_->capped_clock_khz > 0
             ? 1e-6 * measured_->capped_clock_khz
             : device_->cycles_per_ns();
}

double CeilingModel::ramp_ns() const {
  return measured_ == nullptr ? kRampNs
                              : std::max(kRampNs, empty_kernel_ns() + rates().load_latency_ns);
}

double CeilingModel::l2_slices() const {
  // NVIDIA's whitepapers give 32 for Volta and Turing, and this from the A100 on.
  constexpr double kMostBytesOfASliceInACycle = 64;
  return std::max(best() / (kMostBytesOfASliceInACycle * cycles_per_ns()), 1.0);
}

double CeilingModel::pinned_transfer(bool upload) const {
  return measured_ == nullptr ? kTypicalPinnedTransfer
         : upload             ? measured_->pinned_upload
                              : measured_->pinned_download;
}

double CeilingModel::pageable_transfer(bool upload) const {
  const double bandwidth = measured_ == nullptr ? 0
                           : upload             ? measured_->pageable_upload
                                                : measured_->pageable_download;
  return bandwidth >= 1 ? std::min(bandwidth, pinned_transfer(upload)) : kTypicalPageableTransfer;
}

double CeilingModel::pinned_both_ways() const {
  return measured_ != nullptr && measured_->pinned_both_ways > 0
             ? measured_->pinned_both_ways
             : kTypicalShareBothWays * (pinned_transfer(true) + pinned_transfer(false));
}

double CeilingModel::launch_ns() const {
  return measured_ == nullptr ? kTypicalLaunchNs : measured_->launch_ns;
}

double CeilingModel::empty_kernel_ns() const {
  return measured_ == nullptr ? kTypicalEmptyKernelNs : measured_->empty_kernel_ns;
}

}  // namespace bwprobe
