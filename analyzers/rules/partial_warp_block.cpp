#include "analyzers/rules/wording.h"

namespace bwprobe::rules {
namespace {

std::optional<Cause> partial_warp_block(const KernelProfile& kernel) {
  const std::uint64_t threads = kernel.shape().block.count();
  if (threads % kWarpSize == 0) return std::nullopt;
  const std::uint64_t lanes = std::uint64_t{kernel.occupancy.warps_per_block} * kWarpSize;
  const double used = static_cast<double>(threads) / static_cast<double>(lanes);

  Finding finding = about_kernel(kernel, "blocks with a partial warp");
  finding.location = kernel.launch_location();
  finding.evidence = {fmt::format(
      "A block of {} is {}, with {} lanes that never work.", format_count(threads, "thread"),
      format_count(kernel.occupancy.warps_per_block, "warp"), lanes - threads)};
  finding.fix = "make the block a multiple of 32 threads, such as 256.";
  finding.measurements = {{"block_threads", threads}};
  // Tiny blocks also leave most of an SM empty, which the same change cures.
  const double share_left =
      used *
      (kernel.occupancy.limiter == Limiter::kBlockSize ? kernel.occupancy.theoretical / 2 : 1);
  // Regrouping threads that are all on the GPU already helps only where they wait for one another's
  // instructions.
  const bool waits_for_instructions = kArithmetic.has(kernel.costs.limit());
  if (kernel.occupancy.waves <= 1 && !waits_for_instructions) return std::nullopt;
  const double of_one_wave = waits_for_instructions ? 0 : 1 / kernel.occupancy.waves;
  return Cause{.finding = finding,
               .relief = {.only_partly = kArithmetic,
                          .their_share = used,
                          .share_of_launch = std::max(share_left, of_one_wave)},
               .symptom = fmt::format("blocks of {} threads leave a warp partly empty", threads),
               .gain_to_warn = kClearlyWorthwhile};
}

}  // namespace

const KernelRule kPartialWarpBlock{
    .id = "partial-warp-block",
    .check = partial_warp_block,
    .lowers = kArithmetic |
              Resources{Resource::kBlockStarts, Resource::kL1, Resource::kL2, Resource::kConstant},
    .is_about_the_launch = true,
    .reshapes = Reshape::kBlock};

}  // namespace bwprobe::rules
