#include "analyzers/replay/plans.h"

#include <unordered_map>

#include "analyzers/ops/operands.h"
#include "analyzers/step/alignment.h"
#include "analyzers/step/following.h"
#include "analyzers/timeline/launches.h"
#include "analyzers/timeline/samples.h"
#include "capture/library_code.h"

namespace bwprobe {
namespace {

// What a replayer adds to a call, as it waits for each.
constexpr Time kTimeOfCall = 10'000;
// Less is not worth the risk of a second replay.
constexpr Time kLeastTimeLeftOut = kSecond / 4;
// How much is kept before and after each call that is needed or new.
constexpr Time kTimeAround = kSecond / 20;
constexpr int kTimesNew = 3;
constexpr std::size_t kMostCallsFollowedTwice = 2000;

// The addresses tell all about a kernel at its ceiling, and a library's has no line to blame.
bool needs_stalls(const KernelProfile& kernel) {
  const bool has_users_code =
      kernel.library.empty() ||
      std::ranges::any_of(kernel.instructions, [](const InstructionStats& stats) {
        return is_users(stats.instruction->location);
      });
  return has_users_code && kernel.time >= kTooShortNs &&
         !(kernel.traffic && kernel.has_own_time && kernel.is_at_ceiling());
}

// A launch's time shows whether it met the same data, on which some operators' work cannot depend.
bool needs_timing(const KernelProfile& kernel) {
  // The replayer that times launches can make no green context.
  if (kernel.group->sm_count > 0) return false;
  const CallInOp* call = kernel.in_operator.call;
  return kernel.library.empty() || call == nullptr ||
         !has_fixed_accesses(kernel.timeline->process->tensor_ops[call->op]);
}

class Plans {
 public:
  explicit Plans(const Analysis& analysis) : analysis_(analysis) {}

  ReplayPlan& of(const Timeline& timeline, std::uint32_t device) {
    ReplayPlan& plan = plans_[{timeline.process->pid, device}];
    plan.pid = timeline.process->pid;
    plan.device = timeline.device(device);
    return plan;
  }

  // Each from the first process that saved it, so that like processes need one replay.
  void add(std::set<LaunchKey> launches, std::vector<Pick> ReplayPlan::*list) {
    for (const SpanIndex& index : analysis_.spans()) {
      const Timeline& timeline = index.timeline();
      if (launches.empty() || timeline.work.empty()) continue;
      std::set<std::uint64_t> ordinals;
      for (const LaunchKey& key : launches) ordinals.insert(key.ordinal);
      for_each_launch(timeline, timeline.work.back(), [&](const TimelineLaunch& launch) {
        const KernelGroup& group = *launch.group;
        if (!ordinals.contains(launch.ordinal) || launch.work->call->is_unsaved) return;
        Pick pick = launch.pick();
        if (launches.erase(pick.launch) == 0) return;
        const KernelProfile& kernel = index.profiles()[&group - timeline.kernels.groups.data()];
        if (list == &ReplayPlan::timed && !needs_timing(kernel)) return;
        pick.is_launched_by_library = !kernel.library.empty();
        ReplayPlan& plan = of(timeline, group.shape->device);
        (plan.*list).push_back(pick);
        if (samples_stalls && list == &ReplayPlan::sampled && needs_stalls(kernel))
          plan.stalled.push_back(pick);
      });
    }
  }

  std::vector<ReplayPlan> finish(Thoroughness thoroughness) && {
    std::vector<ReplayPlan> all;
    for (const SpanIndex& index : analysis_.spans()) {
      const std::uint32_t pid = index.timeline().process->pid;
      for (auto entry = plans_.lower_bound({pid, 0});
           entry != plans_.end() && entry->first.first == pid; entry = plans_.erase(entry)) {
        ReplayPlan& plan = all.emplace_back(std::move(entry->second));
        leave_out_kernels(index, plan);
        if (thoroughness == Thoroughness::kBrief) leave_out_repeats(index.timeline(), plan);
      }
    }
    return all;
  }

  bool samples_stalls = false;

 private:
  void leave_out_kernels(const SpanIndex& index, ReplayPlan& plan) const {
    std::set<std::string> names;
    for (const UnreplayedKernel& kernel : analysis_.capture().unreplayed_kernels)
      names.insert(kernel.name);
    for (const KernelProfile& kernel : index.profiles()) {
      if (analysis_.need_company().contains(&kernel)) names.insert(kernel.shape().name);
    }
    plan.left_out_kernels.assign(names.begin(), names.end());
    const Process& process = *index.timeline().process;
    for (const KernelRun& run : process.kernels)
      plan.longest_kernel = std::max(plan.longest_kernel, run.duration);
  }

  static void leave_out_repeats(const Timeline& timeline, ReplayPlan& plan) {
    std::set<std::uint32_t> needed = plan.needed_calls();
    // On a clock that runs only while the replayer works.
    std::vector<std::pair<const Call*, Interval>> calls;
    std::vector<Interval> kept;
    std::unordered_map<std::uint64_t, int> times_seen;
    for (const Work& work : timeline.work) {
      if (needed.empty()) break;
      if (work.call->is_unsaved) continue;
      const Time start = calls.empty() ? 0 : calls.back().second.end;
      const Time end =
          start + kTimeOfCall + std::min(work.gpu_end - work.gpu_start, 3600 * kSecond);
      calls.push_back({work.call, {start, end}});
      const std::uint32_t shape = shape_of(*timeline.process, work);
      const bool is_new = ++times_seen[std::uint64_t{work.call->site} << 32 | shape] <= kTimesNew;
      if (needed.erase(work.call->correlation) > 0 || is_new)
        kept.push_back({start - kTimeAround, end + kTimeAround});
    }
    const IntervalSet near(std::move(kept));
    Time saved = 0;
    for (const auto& [call, when] : calls) {
      // An upload is quick, and its data may be needed much later.
      if (near.overlap(when.start, when.end) > 0 ||
          (call->kind != CallKind::kLaunch && call->kind != CallKind::kGraphLaunch))
        continue;
      plan.left_out_calls.push_back(call->correlation);
      saved += when.end - when.start;
    }
    if (saved < kLeastTimeLeftOut) plan.left_out_calls.clear();
    std::ranges::sort(plan.left_out_calls);
  }

  const Analysis& analysis_;
  std::map<std::pair<std::uint32_t, std::uint32_t>, ReplayPlan> plans_;  // By process and GPU.
};

bool lacks_a_time(const Capture& capture, const AddressSample& sample) {
  return sample.replayed_time == 0 &&
         std::ranges::count(capture.counter_samples, sample.launch, &CounterSample::launch) == 0;
}

// Empty if its kernels ran on several.
std::optional<std::uint32_t> device_of_step(const Repeats& repeats) {
  const Process& process = *repeats.timeline().process;
  std::set<std::uint32_t> devices;
  for (const Work* work : repeats.step(repeats.first_warm)) {
    for (const KernelRun& run : work->kernels(process))
      devices.insert(process.shapes[run.shape].device);
  }
  return devices.size() == 1 ? std::optional(*devices.begin()) : std::nullopt;
}

}  // namespace

std::vector<ReplayPlan> plan_replays(const Analysis& analysis,
                                     std::span<const Selection> selections, View view,
                                     Thoroughness thoroughness, Round round) {
  const Capture& capture = analysis.capture();
  Plans plans(analysis);
  plans.samples_stalls = view == View::kCounters;
  std::set<LaunchKey> sampled;
  const bool only_times =
      !capture.recording.asked_for(view) || (view == View::kCounters && round != Round::kFirst);
  for (const Selection& selection : only_times ? std::span<const Selection>() : selections) {
    for (LaunchKey& key : sampling_plan(analysis, view, selection, round))
      sampled.insert(std::move(key));
    if (view != View::kAddresses || selection.is_kernel || round == Round::kAfterCounters) continue;
    const Scope scope = analysis.scope_of(selection);
    for (const Repeats& repeats : distinct_steps(scope, analysis.spans())) {
      const std::optional<std::uint32_t> device = device_of_step(repeats);
      if (!device || obstacle_to_following(scope, repeats) != nullptr) continue;
      FollowedSteps steps = steps_to_follow(repeats);
      mark_operators(repeats, steps);
      // Loops within it are all that is looked for then, and one step shows those. Its last copies
      // are recorded only before another launch.
      const auto second =
          std::ranges::lower_bound(steps.launches, steps.second_step, {}, &Pick::call);
      if (repeats.length > kMostCallsFollowedTwice && second != steps.launches.end() &&
          !is_worth_following(scope, repeats))
        steps.launches.erase(second + 1, steps.launches.end());
      if (!steps.launches.empty())
        plans.of(repeats.timeline(), *device).followed.push_back(std::move(steps));
    }
  }
  std::set<LaunchKey> timed;
  for (const AddressSample& sample : capture.address_samples) {
    if (view == View::kCounters && !sampled.contains(sample.launch) &&
        (round == Round::kFirst || lacks_a_time(capture, sample)))
      timed.insert(sample.launch);
  }
  plans.add(std::move(sampled), &ReplayPlan::sampled);
  plans.add(std::move(timed), &ReplayPlan::timed);
  return std::move(plans).finish(thoroughness);
}

std::vector<ReplayPlan> plan_replays(const Analysis& analysis,
                                     const std::set<LaunchKey>& launches) {
  Plans plans(analysis);
  plans.add(launches, &ReplayPlan::sampled);
  return std::move(plans).finish(Thoroughness::kWhole);
}

bool has_gone_astray(const Analysis& analysis) {
  const auto met_other_data = [](const SpanIndex& index) {
    return std::ranges::any_of(index.timeline().kernels.groups,
                               &KernelGroup::has_sample_of_other_work);
  };
  const auto failed = [](const UnreplayedKernel& kernel) {
    return kernel.reason == UnreplayedKernel::Reason::kFaulted ||
           kernel.reason == UnreplayedKernel::Reason::kHung;
  };
  return std::ranges::any_of(analysis.spans(), met_other_data) ||
         std::ranges::any_of(analysis.capture().unreplayed_kernels, failed);
}

}  // namespace bwprobe
