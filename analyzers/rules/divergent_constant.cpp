#include "analyzers/rules/wording.h"

namespace bwprobe::rules {
namespace {

// A load for which all lanes have one index takes the cache two cycles, as shared memory would.
bool has_one_index_a_warp(const KernelProfile& kernel) {
  constexpr double kFewestCyclesOfTurns = 3;
  const double cycles = kernel.costs[Resource::kConstant] * kernel.occupancy.busy_sms *
                        kernel.ceilings.cycles_per_ns();
  return !kernel.counted_lines.empty() &&
         cycles < kFewestCyclesOfTurns * kernel.count_in_code(CodeKind::kIndexedConstant);
}

std::optional<Cause> divergent_constant(const KernelProfile& kernel) {
  if (kernel.costs.limit() != Resource::kConstant ||
      kernel.count_in_code(CodeKind::kIndexedConstant) == 0 || has_one_index_a_warp(kernel)) {
    return std::nullopt;
  }
  const double busy = kernel.costs[Resource::kConstant] / kernel.time;
  Finding finding = about_kernel(kernel, "divergent reads of constant memory");
  finding.location = kernel.location_in_code(CodeKind::kIndexedConstant);
  finding.evidence = {fmt::format(
      "This line indexes constant memory at run time, and the constant cache is busy for {} of the "
      "launch. It serves one address at a time, so any lanes with different indices take turns.",
      format_percent(busy))};
  finding.fix =
      "copy the table to shared memory at the start of the block, or read it from global memory.";
  finding.measurements = {{"constant_cache_share", busy}};
  return Cause{
      finding,
      {.share_of_launch = 1 - kernel.account.time_of(Mechanism::kConstantMemory) / kernel.time}};
}

}  // namespace

const KernelRule kDivergentConstant{.id = "divergent-constant",
                                    .check = divergent_constant,
                                    .lowers = {Resource::kConstant},
                                    .needs = {View::kAddresses, View::kCounters}};

}  // namespace bwprobe::rules
