#include "analyzers/rules/wording.h"

namespace bwprobe::rules {
namespace {

std::optional<Cause> short_blocks(const KernelProfile& kernel) {
  if (kernel.costs.limit() != Resource::kBlockStarts || !kernel.stalls) return std::nullopt;
  const auto blocks = static_cast<double>(kernel.shape().grid.count());
  Finding finding = about_kernel(kernel, "blocks with too little to do");
  finding.location = kernel.launch_location();
  finding.evidence = {fmt::format("Each block moves only {}, and {}.",
                                  format_bytes(kernel.traffic->useful.total() / blocks),
                                  cost_of_starting_blocks(kernel))};
  finding.fix = "launch fewer blocks, and give each several rows or elements a thread.";
  finding.measurements = {{"blocks", blocks}};
  return Cause{
      .finding = finding, .least_gain = kLeastGeneralGain, .gain_to_warn = kClearlyWorthwhile};
}

}  // namespace

const KernelRule kShortBlocks{.id = "short-blocks",
                              .check = short_blocks,
                              .lowers = {Resource::kBlockStarts},
                              .is_about_the_launch = true,
                              .reshapes = Reshape::kBlock,
                              .needs = {View::kCounters},
                              .fix_in_triton = "raise BLOCK, or give each program several rows."};

}  // namespace bwprobe::rules
