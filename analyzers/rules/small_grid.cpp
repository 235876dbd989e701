#include "analyzers/rules/wording.h"

namespace bwprobe::rules {

std::optional<Cause> small_grid(const KernelProfile& kernel) {
  const Device& device = *kernel.device;
  const std::uint64_t blocks = kernel.shape().grid.count();
  const double filled = kernel.threads() / device.sm_count / device.threads_per_sm;
  const double busy_share = kernel.occupancy.busy_sms / device.sm_count;
  // A grid that is sized to the GPU on purpose, a block or so to each SM, has little to gain from
  // more.
  if (kernel.occupancy.waves >= 0.5 ||
      (busy_share > 0.8 && (filled > 0.25 || kernel.time < 1.5 * kernel.floor())))
    return std::nullopt;
  // A few dependent loads take this long, however many threads share the work.
  if (kernel.time < kTooShortNs) return std::nullopt;
  // Kernels that run side by side share the GPU by design.
  if (kernel.group->shares_gpu) return std::nullopt;

  const std::string symptom =
      blocks < device.sm_count
          ? fmt::format("{} {} of {} SMs idle",
                        format_count(blocks, "block") + (blocks == 1 ? " leaves" : " leave"),
                        device.sm_count - blocks, device.sm_count)
          : fmt::format("its {:.0f} threads fill {} of the GPU", kernel.threads(),
                        format_percent(filled));
  Finding finding = about_kernel(kernel, "grid too small");
  finding.location = kernel.launch_location();
  finding.evidence = {
      fmt::format("The launch has too few threads to hide memory latency: {}.", symptom)};
  finding.fix = fmt::format("split the work over {} blocks or more, each thread doing less.",
                            kernel.occupancy.blocks_per_sm * device.sm_count);
  finding.measurements = {{"blocks", blocks}, {"sms", device.sm_count}};
  return Cause{
      finding, {.gives_threads_more = true, .share_of_launch = filled}, symptom, kWorthwhile};
}

}  // namespace bwprobe::rules
