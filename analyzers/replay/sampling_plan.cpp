#include "analyzers/replay/sampling_plan.h"

#include "analyzers/kernels/long_launches.h"
#include "analyzers/scope/launch_shapes.h"

namespace bwprobe {
namespace {

constexpr double kShareWorthSampling = 0.02;
constexpr double kShareToCover = 0.85;
constexpr std::size_t kMostKernels = 32;
// With so few, the small ones are sampled too, for what they may do out of bounds.
constexpr std::size_t kFewKernels = 8;
// A launch that takes longer than it would to fill L2 this often is not running from it by
// relaunch.
constexpr double kLongestInL2Fills = 30;

bool may_run_from_cache(const KernelProfile& kernel) {
  // A model has many such kernels, and only the user's own are asked what else they repeat.
  if (kernel.group->is_flushed && !kernel.library.empty()) return false;
  return kernel.time < kLongestInL2Fills * kernel.device->l2_bytes / kernel.ceilings.dram(0.5);
}

// Counters could only confirm that a kernel is as fast as it can be, or say why one is slow that
// the user cannot change. A minor kernel does without them for either reason, and a major one for
// both, if it is one of a model's many. Nor does one whose shapes tell what it needs.
bool needs_no_counters(const Scope& scope, const KernelProfile& kernel) {
  // The driver makes no green context in a process that has started the profiler.
  if (kernel.in_operator.work || kernel.group->sm_count > 0) return true;
  if (!kernel.traffic || !kernel.has_own_time) return false;
  if (scope.share_of(kernel) + scope.share_that_it_stands_for(kernel) < kShareThatMatters)
    return kernel.is_at_ceiling() || !kernel.library.empty();
  return kernel.is_at_ceiling() && !kernel.library.empty() && scope.kernels.size() > kMostKernels;
}

// The addresses have two rounds, one on each side of the counters.
bool needs_no_addresses_now(const Recording& recording, const KernelProfile& kernel, Round round) {
  const bool is_put_off = kernel.group->time > kLongLaunch && recording.asked_for(View::kCounters);
  return round == Round::kFirst ? is_put_off : !is_put_off || is_not_worth_watching(kernel);
}

// Those with much of the time; a typical one of each kernel whose time is spread over many shapes;
// and then the largest, until they stand for most of the time.
std::vector<const KernelProfile*> shapes_that_matter(const Scope& scope) {
  std::vector<std::pair<double, const KernelProfile*>> candidates;
  for (std::vector<const KernelProfile*>& shapes : shapes_by_kernel(scope)) {
    // The best block size has the least of the time, and the others are judged against it.
    if (const KernelProfile* best = best_of_sweep(shapes);
        best != nullptr && scope.wholes.at(best).share >= kShareThatMatters &&
        scope.share_of(*best) < kShareWorthSampling) {
      candidates.emplace_back(kShareWorthSampling, best);
    }
    double rest = 0;
    std::erase_if(shapes, [&](const KernelProfile* shape) {
      const bool is_large = scope.share_of(*shape) >= kShareWorthSampling;
      if (is_large) candidates.emplace_back(scope.own_share_of(*shape), shape);
      rest += is_large ? 0 : scope.own_share_of(*shape);
      return is_large;
    });
    if (!shapes.empty()) candidates.emplace_back(rest, typical_shape(shapes));
  }
  std::ranges::stable_sort(candidates, std::greater(),
                           [](const auto& entry) { return entry.first; });
  std::vector<const KernelProfile*> picked;
  double covered = 0;
  for (const auto& [share, shape] : candidates) {
    if (std::max(share, scope.share_of(*shape)) >= kShareWorthSampling || covered < kShareToCover)
      picked.push_back(shape);
    covered += share;
  }
  return picked;
}

}  // namespace

std::vector<LaunchKey> sampling_plan(const Analysis& analysis, View view,
                                     const Selection& selection, Round round) {
  const Scope scope = analysis.scope_of(selection);
  std::set<LaunchKey> keys;
  std::set<KernelIdentity> picked;
  std::vector<const KernelProfile*> in_order = shapes_that_matter(scope);
  const std::size_t that_matter = in_order.size();
  in_order.insert(in_order.end(), scope.kernels.begin(), scope.kernels.end());
  std::map<std::string_view, std::size_t> shapes_picked;
  for (std::size_t i = 0; i < in_order.size() && picked.size() < kMostKernels; ++i) {
    const KernelProfile* kernel = in_order[i];
    const KernelGroup& group = *kernel->group;
    const bool is_wanted = i < that_matter ||
                           (scope.is_timed(*kernel) && picked.size() < kMostKernels / 2 &&
                            shapes_picked[group.shape->name] < kFewKernels) ||
                           (view == View::kAddresses && scope.kernels.size() <= kFewKernels);
    // Patching a product is slow, and in a model its shapes tell all that the addresses would.
    const bool is_known = kernel->in_operator.work && scope.kernels.size() > kFewKernels;
    const bool is_skipped = is_known || scope.is_hidden_by_host(*kernel) ||
                            (view == View::kCounters && needs_no_counters(scope, *kernel));
    // A skipped library kernel still counts towards kMostKernels. Otherwise a model with hundreds
    // of kernels would spend the freed slots on smaller ones.
    if (!is_wanted || (is_skipped && kernel->library.empty()) ||
        scope.need_company.contains(kernel) || group.is_parent || group.is_unsaved ||
        !picked.insert(kernel->identity()).second)
      continue;
    ++shapes_picked[group.shape->name];
    if (is_skipped || (view == View::kAddresses &&
                       needs_no_addresses_now(analysis.capture().recording, *kernel, round)))
      continue;
    keys.insert(group.typical_launch);
    if (view == View::kAddresses && group.next_launch && may_run_from_cache(*kernel))
      keys.insert(*group.next_launch);
    if (view == View::kAddresses && group.long_first_launch && scope.is_timed(*kernel) &&
        scope.share_of(*kernel) >= kShareThatMatters)
      keys.insert(*group.long_first_launch);
  }
  return {keys.begin(), keys.end()};
}

}  // namespace bwprobe
