#include "analyzers/analysis.h"

namespace bwprobe {
namespace {

constexpr double kShareWorthSampling = 0.02;
constexpr std::size_t kMostKernels = 32;
// With so few, the small ones are sampled too, for what they may do out of bounds.
constexpr std::size_t kFewKernels = 8;
// A launch that takes longer than it would to fill L2 this often is not running from it by
// relaunch.
constexpr double kLongestInL2Fills = 30;

bool may_run_from_cache(const KernelProfile& kernel) {
  return kernel.time < kLongestInL2Fills * kernel.device->l2_bytes / kernel.ceilings.dram(0.5);
}

// Counters could only confirm that a minor kernel is as fast as it can be.
bool needs_no_counters(const Scope& scope, const KernelProfile& kernel) {
  return kernel.traffic && kernel.has_own_time && scope.share_of(kernel) < kShareThatMatters &&
         kernel.is_at_ceiling();
}

}  // namespace

std::vector<LaunchKey> Analysis::sampling_plan(View view, const Selection& selection) const {
  const Scope scope = scope_of(selection);
  std::set<LaunchKey> keys;
  std::set<KernelIdentity> picked;
  for (const KernelProfile* kernel : scope.kernels) {
    const KernelGroup& group = *kernel->group;
    const bool is_wanted = scope.share_of(*kernel) >= kShareWorthSampling ||
                           (scope.is_timed(*kernel) && picked.size() < kMostKernels / 2) ||
                           (view == View::kAddresses && scope.kernels.size() <= kFewKernels);
    if (!is_wanted || (view == View::kCounters && needs_no_counters(scope, *kernel)) ||
        scope.need_company.contains(kernel) || group.is_parent ||
        !picked.insert(kernel->identity()).second)
      continue;
    if (view == View::kAddresses || !group.shape->in_graph) {
      keys.insert(group.typical_launch);
    } else if (group.stand_in != kNoIndex) {
      keys.insert(kernel->timeline->kernels.groups[group.stand_in].typical_launch);
    }
    if (view == View::kAddresses && group.next_launch && may_run_from_cache(*kernel))
      keys.insert(*group.next_launch);
    if (picked.size() == kMostKernels) break;
  }
  return {keys.begin(), keys.end()};
}

}  // namespace bwprobe
