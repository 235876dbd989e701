#include "analyzers/rules/wording.h"

namespace bwprobe::rules {

std::optional<Cause> warp_divergence(const KernelProfile& kernel) {
  const double warp_instructions = kernel.metric(Metric::kWarpInstructions).value_or(0);
  if (warp_instructions == 0) return std::nullopt;
  // Lanes that a partial warp never has are another rule's.
  const double lanes =
      static_cast<double>(kernel.shape().block.count()) / kernel.occupancy.warps_per_block;
  const double active = kernel.metric(Metric::kThreadInstructions).value_or(0) / warp_instructions;
  // Idle lanes cost only where instructions are what the kernel waits for.
  if (active <= 0 || active > 0.7 * lanes || kernel.arithmetic_floor < 0.5 * kernel.time)
    return std::nullopt;
  const double after =
      std::max(kernel.memory_floor_with_same_threads(), kernel.time * active / lanes);
  if (kernel.time < kWorthwhile * after) return std::nullopt;

  Finding finding = about_kernel(kernel, "warp divergence");
  finding.evidence = {
      fmt::format("On average {} of a warp's {:.0f} lanes are active: its threads take different "
                  "paths, which it runs one after another.",
                  format_number(active), lanes)};
  finding.fix =
      "arrange the work so that the threads of a warp take the same branch and loop equally often.";
  finding.measurements = {{"active_lanes", active}};
  return Cause{finding, after,
               fmt::format("only {} of {:.0f} lanes are active", format_number(active), lanes)};
}

}  // namespace bwprobe::rules
