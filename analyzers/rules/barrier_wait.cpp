#include "analyzers/kernels/polling.h"
#include "analyzers/rules/wording.h"

namespace bwprobe::rules {
namespace {

// A step of a tree or a scan is a load or two and a store.
constexpr double kMostAccessesInShortStep = 4;
constexpr double kMostArithmeticInShortStep = 8;
// Fewer are what it takes to pass a value between warps.
constexpr double kFewestStepsPerLoad = 3;
constexpr double kNoticeableShare = 0.1;
// Shuffles and a last step between the warps remain.
constexpr double kLeftOfSteps = 0.2;
constexpr double kLeftOfWaits = 0.5;

struct Steps {
  double barriers = 0;
  double shared_accesses = 0;
  double loads = 0;
};

Steps count_steps(const StallProfile& stalls) {
  using enum OpKind;
  return {.barriers = stalls.executions_of(kBarrier),
          .shared_accesses = stalls.executions_of(kSharedLoad) + stalls.executions_of(kSharedStore),
          .loads = stalls.executions_of(kLoad) + stalls.executions_of(kAsyncCopy)};
}

std::optional<Cause> barrier_wait(const KernelProfile& kernel) {
  const double share = kernel.account.time_of(Mechanism::kBarriers) / kernel.time;
  if (!kernel.stalls || share < kNoticeableShare || waits_for_other_blocks(kernel))
    return std::nullopt;
  const Steps steps = count_steps(*kernel.stalls);
  const double per_warp = steps.barriers * kWarpSize / kernel.threads();
  Finding finding = about_kernel(kernel, "waiting at barriers");
  finding.location = kernel.account.largest_row_of(Mechanism::kBarriers)->location;
  finding.measurements = {{"barriers_per_warp", per_warp}, {"barrier_share", share}};
  Cause cause{
      .finding = finding, .least_gain = kLeastGeneralGain, .gain_to_warn = kClearlyWorthwhile};
  const double in_shared = kernel.account.time_of(Mechanism::kSharedMemory) / kernel.time;
  // Between a tree's steps there is hardly any arithmetic, as there is between a stencil's.
  const bool computes =
      kernel.stalls->executions_of(OpKind::kFloat) + kernel.stalls->executions_of(OpKind::kDouble) >
      kMostArithmeticInShortStep * steps.barriers;
  if (!computes && steps.barriers >= kFewestStepsPerLoad * steps.loads &&
      steps.shared_accesses >= steps.barriers &&
      steps.shared_accesses <= kMostAccessesInShortStep * steps.barriers) {
    cause.finding.evidence = {fmt::format(
        "Each warp passes {} barriers, with only a few accesses to shared memory between them, as "
        "in a tree or a scan. The barriers take {} of the time, and shared memory {}.",
        format_number(per_warp), format_percent(share), format_percent(in_shared))};
    cause.finding.fix =
        "let each thread combine several elements in registers, use shuffles within the warp, and "
        "keep __syncthreads() for the one step between warps.";
    cause.relief = {.gives_threads_more = true,
                    .also_lowers = kBookkeeping | Resources{Resource::kL1, Resource::kBlockStarts},
                    .share_of_launch = 1 - (1 - kLeftOfSteps) * (share + in_shared) -
                                       kernel.account.time_of(Mechanism::kInteger) / kernel.time,
                    .is_rough = true};
    return cause;
  }
  cause.finding.evidence = {fmt::format(
      "Warps wait for one another for {} of the time, and an SM holds {} to run meanwhile.",
      format_percent(share), format_count(kernel.occupancy.blocks_per_sm, "block"))};
  cause.finding.fix =
      "share the work before this barrier evenly among the block's warps, so that none waits while "
      "a few threads do it; or use smaller blocks.";
  cause.relief = {.share_of_launch = 1 - (1 - kLeftOfWaits) * share};
  return cause;
}

}  // namespace

const KernelRule kBarrierWait{
    .id = "barrier-wait",
    .check = barrier_wait,
    .needs = {View::kCounters},
    .fix_in_triton =
        "reduce once after the loop and not in it, or lower num_warps, so that fewer "
        "warps wait for one another."};

}  // namespace bwprobe::rules
