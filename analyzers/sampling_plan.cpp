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

// Replaying a kernel that waits for its like in another process would hang.
bool communicates(const KernelProfile& kernel) {
  return kernel.shape().name.find("nccl") != std::string::npos ||
         kernel.shape().name.find("nvshmem") != std::string::npos;
}

bool may_run_from_cache(const KernelProfile& kernel) {
  const std::optional<double> dram = kernel.metric(Metric::kDramReadBytes);
  if (dram &&
      *dram + kernel.metric(Metric::kDramWriteBytes).value_or(0) > 2.0 * kernel.device->l2_bytes)
    return false;
  return kernel.time < kLongestInL2Fills * kernel.device->l2_bytes / kernel.ceilings.dram(0.5);
}

}  // namespace

std::vector<LaunchKey> Analysis::sampling_plan(View view, const Selection& selection) const {
  const Scope scope = scope_of(selection);
  std::set<LaunchKey> keys;
  std::size_t picked = 0;
  for (const KernelProfile* kernel : scope.kernels) {
    const KernelGroup& group = *kernel->group;
    const bool is_wanted = scope.share_of(*kernel) >= kShareWorthSampling ||
                           (scope.is_timed(*kernel) && picked < kMostKernels / 2) ||
                           (view == View::kAddresses && scope.kernels.size() <= kFewKernels);
    if (!is_wanted || !group.typical_launch || communicates(*kernel)) continue;
    keys.insert(*group.typical_launch);
    if (view == View::kAddresses && group.next_launch && may_run_from_cache(*kernel))
      keys.insert(*group.next_launch);
    if (++picked == kMostKernels) break;
  }
  return {keys.begin(), keys.end()};
}

}  // namespace bwprobe
