#include "analyzers/device/device_check.h"

#include <fmt/format.h>

#include "analyzers/device/ceiling_model.h"
#include "text/units.h"

namespace bwprobe {
namespace {

// Refresh and turning the bus round keep any memory from its peak.
constexpr double kHealthyShare = 0.75;
// GDDR keeps its check bits in the data's own space. HBM, with its wide bus, has room beside it.
constexpr double kHealthyShareWithInlineEcc = 0.62;
constexpr std::uint32_t kNarrowestHbmBus = 1024;
constexpr double kSlowestUsualLink = 10;

}  // namespace

DeviceVerdict check_device(const Ceilings& ceilings) {
  const Device& device = ceilings.device;
  const CeilingModel model(device, &ceilings);
  const double share = model.dram(0.5) / device.peak_bandwidth();
  const bool pays_for_ecc = device.ecc_enabled != 0 && device.bus_width_bits < kNarrowestHbmBus;
  const double expected = pays_for_ecc ? kHealthyShareWithInlineEcc : kHealthyShare;
  const std::string reach =
      fmt::format("copies reach {} of the peak, and a healthy card reaches {} or more",
                  format_percent(share), format_percent(expected));

  DeviceVerdict verdict;
  if (!ceilings.doubt.empty()) {
    verdict = {Health::kDoubtful,
               fmt::format("Cannot tell: {}. Measure again when the GPU is free and cool.",
                           ceilings.doubt)};
  } else if (device.peak_bandwidth() <= 0) {
    verdict = {Health::kDoubtful,
               "Cannot tell: the driver gives no memory clock or bus width for this GPU."};
  } else if (share >= expected) {
    verdict = {Health::kHealthy,
               fmt::format("No: {}. A kernel that is slower is held back by its own code.", reach)};
  } else {
    verdict = {Health::kSlow, fmt::format("Probably: {}. See `nvidia-smi -q -d PERFORMANCE,CLOCK` "
                                          "for a locked memory clock or a power cap.",
                                          reach)};
  }
  if (ceilings.capped_clock_khz > 0) {
    verdict.remarks.push_back(
        fmt::format("A cap or a lock holds it at {} of its {} MHz. Kernels are judged by what it "
                    "reaches there.",
                    ceilings.capped_clock_khz / 1000, device.sm_clock_khz / 1000));
  }
  if (pays_for_ecc)
    verdict.remarks.emplace_back(
        "ECC is on, and on this kind of memory it takes a part of the bandwidth.");
  if (ceilings.pinned_upload < kSlowestUsualLink) {
    verdict.remarks.push_back(
        fmt::format("Pinned uploads reach only {}, less than PCIe 3 x16 gives: check the slot's "
                    "width and generation.",
                    format_bandwidth(ceilings.pinned_upload)));
  }
  return verdict;
}

}  // namespace bwprobe
