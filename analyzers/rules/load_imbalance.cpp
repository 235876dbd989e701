#include "analyzers/kernels/thread_loops.h"
#include "analyzers/rules/wording.h"

namespace bwprobe::rules {
namespace {

std::optional<Cause> load_imbalance(const KernelProfile& kernel) {
  if (kernel.costs.limit() != Resource::kSlowestSm || kernel.group->sm_count > 0)
    return std::nullopt;
  // The SMs also stand idle while a launch starts and ends.
  if (kernel.time < kTooShortNs) return std::nullopt;
  const double active = *kernel.share(Metric::kSmActivePercent);
  // With blocks of equal length, only an unfilled last wave leaves SMs without work.
  const double blocks_per_sm =
      static_cast<double>(kernel.shape().grid.count()) / kernel.device->sm_count;
  const double waves = kernel.occupancy.waves;
  const double if_even =
      waves > 1 ? std::floor(waves) / std::ceil(waves) : blocks_per_sm / std::ceil(blocks_per_sm);
  const double starting = kernel.account.time_of(Mechanism::kStartingBlocks) / kernel.time;
  if (active * kNear > if_even * (1 - starting)) return std::nullopt;
  const Split split = split_of_main_loops(kernel);
  if (split == Split::kNone) return std::nullopt;

  Finding finding = about_kernel(kernel, "load imbalance");
  finding.location = kernel.launch_location();
  finding.evidence = {
      fmt::format("A few of its {} run far longer than the rest: the average SM has no work for {} "
                  "of the launch.",
                  format_count(kernel.shape().grid.count(), "block"), format_percent(1 - active))};
  finding.fix =
      "cut the largest pieces of work into pieces of bounded size, and spread them over the grid.";
  finding.measurements = {{"active_sm_share", active}};
  // The pieces must come apart as they are: rounds that each have their own data.
  const bool has_pieces =
      split == Split::kUnknown || split == Split::kFree || split == Split::kWithTotals;
  return Cause{.finding = finding,
               .relief = {.gives_threads_more = true, .share_of_launch = active},
               .symptom = fmt::format("the average SM is idle for {} of the launch",
                                      format_percent(1 - active)),
               .gain_to_warn = has_pieces ? kWorthwhile : kNeverAWarning};
}

}  // namespace

const KernelRule kLoadImbalance{
    .id = "load-imbalance", .check = load_imbalance, .needs = {View::kCounters}};

}  // namespace bwprobe::rules
