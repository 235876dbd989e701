#include "analyzers/rules/wording.h"

namespace bwprobe::rules {

// Indices that come from the data collide about this often in any layout.
constexpr double kWaysByChance = 4;
constexpr double kNoticeableRepeats = 0.3;
constexpr double kNoticeableShareOfTime = 0.1;
constexpr double kBusyBanks = 0.5;

std::optional<Cause> bank_conflict(const KernelProfile& kernel) {
  const InstructionStats* worst = nullptr;
  SharedCost all;
  for (const InstructionStats& stats : kernel.instructions) {
    // Atomics on a histogram's bins collide by the luck of the data, which no padding changes.
    if (!stats.is(Space::kShared) || stats.is(Operation::kAtomic)) continue;
    all.wavefronts += stats.shared.wavefronts;
    all.conflicts += stats.shared.conflicts;
    if (worst == nullptr || stats.shared.conflicts > worst->shared.conflicts) worst = &stats;
  }
  // The hardware merges some wide accesses that look like conflicts.
  if (const auto counted = kernel.metric(Metric::kSharedConflicts)) {
    all = {kernel.metric(Metric::kSharedWavefronts).value_or(0),
           worst != nullptr ? std::min(all.conflicts, *counted) : *counted};
  }
  if (all.conflicts < kNoticeableRepeats * all.wavefronts ||
      cost_of(kernel, {.bank_passes = all.conflicts}) < kNoticeableShareOfTime * kernel.time)
    return std::nullopt;

  Finding finding = about_kernel(kernel, "shared-memory bank conflicts");
  finding.fix = "pad each row of the tile by one element, and index it with the padded width.";
  if (worst == nullptr) {
    finding.evidence = {fmt::format(
        "{} of its passes through shared memory are repeats, forced by lanes that share a bank.",
        format_percent(all.conflicts / all.wavefronts))};
  } else {
    const double ways =
        worst->shared.wavefronts / (worst->shared.wavefronts - worst->shared.conflicts);
    if (!worst->lane_stride && ways < kWaysByChance) return std::nullopt;
    finding.location = kernel.location_of(*worst->instruction);
    finding.evidence = {
        fmt::format("In this {}, {}{:.0f} lanes meet in one bank and are served in turn.",
                    noun_of(worst->instruction->operation),
                    worst->lane_stride.value_or(0) != 0
                        ? fmt::format("neighbouring threads are {} bytes apart, so ",
                                      std::abs(*worst->lane_stride))
                        : "",
                    ways)};
    finding.measurements = {{"conflict_ways", ways}};
    // Padding separates lanes that are in different rows, and only those.
    const auto far = std::ranges::count_if(
        worst->example->steps, [&](std::int64_t step) { return step == worst->lane_stride; });
    if (2 * far <= std::ssize(worst->example->steps)) {
      finding.fix =
          "pad, swizzle or reorder the shared array so that a warp's lanes fall in different "
          "banks.";
    }
  }
  // Until the banks are the bottleneck, conflicts hide behind the wait for memory.
  const double busy_share = cost_of(kernel, {.bank_passes = all.wavefronts}) / kernel.time;
  const double exposed = busy_share >= kBusyBanks ? 1 : busy_share;
  return Cause{finding, {.waste = Waste{.bank_passes = exposed * all.conflicts}}};
}

}  // namespace bwprobe::rules
