#pragma once

#include "capture/device.h"

namespace bwprobe {

// The shortest ramp that is assumed.
inline constexpr double kRampNs = 1500;

// What a GPU can do between the points at which it was measured. Bandwidths are in GB/s. Without
// measurements, it assumes what a healthy GPU reaches of its peak.
class CeilingModel {
 public:
  CeilingModel(const Device& device, const Ceilings* measured)
      : device_(&device), measured_(measured) {}

  [[nodiscard]] const Ceilings* measured() const { return measured_; }

  // For traffic of which `write_share` is writes.
  [[nodiscard]] double dram(double write_share) const;
  // For a kernel that is run again and again on the same bytes.
  [[nodiscard]] double warm(double write_share, double working_set) const;
  // The most that any kernel was seen to do, which is from L2.
  [[nodiscard]] double best() const;
  // The share of the DRAM ceiling that is in reach when each thread moves only this many bytes.
  [[nodiscard]] double share_with_thread_bytes(double bytes) const;
  // The largest working set that was seen to stay in L2 from one launch to the next.
  [[nodiscard]] double cached_bytes() const;
  // Where the capture has none, they follow from its bandwidths and from an H200's cycles.
  [[nodiscard]] Rates rates() const;
  // Of an SM, under the cap or the lock that the GPU had.
  [[nodiscard]] double cycles_per_ns() const;
  // Starting and draining the GPU: an empty kernel, and the wait for the first bytes.
  [[nodiscard]] double ramp_ns() const;
  // No more than L2 has.
  [[nodiscard]] double l2_slices() const;

  [[nodiscard]] double pinned_transfer(bool upload) const;
  [[nodiscard]] double pageable_transfer(bool upload) const;
  // The sum of an upload's and a download's, when they run at once.
  [[nodiscard]] double pinned_both_ways() const;
  [[nodiscard]] double launch_ns() const;
  [[nodiscard]] double empty_kernel_ns() const;

 private:
  [[nodiscard]] double tuned(Traffic traffic, double working_set) const;
  [[nodiscard]] double copy_of_width(std::uint32_t width) const;

  const Device* device_;
  const Ceilings* measured_;
};

}  // namespace bwprobe
