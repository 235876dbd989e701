#include "analyzers/step/following.h"

#include "analyzers/kernels/long_launches.h"
#include "analyzers/scope/scope.h"
#include "analyzers/step/nodes.h"
#include "analyzers/step/operators.h"
#include "analyzers/timeline/launches.h"
#include "capture/limits.h"

namespace bwprobe {
namespace {

// Each followed launch costs most of a millisecond, and runs tens of times slower.
constexpr std::size_t kMostNodes = 20'000;
constexpr double kLongestStepNs = 2e9;
// Products are the dearest to watch, and their shapes give their bytes.
constexpr double kLongestWatchedProductsNs = 1e7;

// The copies that end the second step are recorded only if a launch of the third comes after them.
const Work* last_followed(const Repeats& repeats) {
  const Work* last = repeats.step(repeats.first_warm + 1).back();
  if (last->kernel_count > 0 || repeats.first_warm + 2 == repeats.count()) return last;
  const auto third = repeats.step(repeats.first_warm + 2);
  const auto launch =
      std::ranges::find_if(third, [](const Work* work) { return work->kernel_count > 0; });
  return launch == third.end() ? last : *launch;
}

// The call that marks where the first warm step is. Null if the step has no kernel.
const Work* last_launch_before(const Repeats& repeats) {
  const auto step_before = repeats.step(repeats.first_warm - 1);
  const auto last = std::find_if(step_before.rbegin(), step_before.rend(),
                                 [](const Work* work) { return work->kernel_count > 0; });
  return last == step_before.rend() ? nullptr : *last;
}

using Records = std::span<const FollowedWork>;

// Those after the records of this call, which are missing if there are none.
Records records_after(const Capture& capture, const Process& process, const Work& call,
                      const std::set<LaunchKey>& launches) {
  const std::vector<FollowedWork>& all = capture.followed_work;
  const auto last = std::find_if(all.rbegin(), all.rend(), [&](const FollowedWork& one) {
    return launches.contains(one.launch);
  });
  if (last == all.rend()) return {};
  Records rest(last.base(), all.end());
  // A replay records only the call's kernels.
  std::vector<Work> nodes =
      capture.recording.is_replayed ? std::vector<Work>() : nodes_of(process, call);
  for (; !nodes.empty() && nodes.back().kernel_count == 0 && !rest.empty(); nodes.pop_back())
    rest = rest.subspan(1);
  return rest;
}

// The first records, as far as they are of this call's nodes, in any order.
Records records_of(const Process& process, const Work& call, std::set<LaunchKey> launches,
                   Records records) {
  std::multiset<std::uint64_t> transfers;
  for (const Transfer& transfer : call.transfers(process)) transfers.insert(transfer.bytes);
  const auto is_of_call = [&](const FollowedWork& one) {
    if (!one.is_transfer()) return launches.erase(one.launch) > 0;
    return one.written.size() == 1 && !transfers.extract(one.written[0].bytes).empty();
  };
  records = records.first(std::min(records.size(), count_nodes(call)));
  return {records.begin(), std::ranges::find_if_not(records, is_of_call)};
}

std::vector<Work> nodes_of_warm_step(const Repeats& repeats) {
  std::vector<Work> nodes;
  for (const Work* work : repeats.step(repeats.first_warm))
    std::ranges::copy(nodes_of(*repeats.timeline().process, *work), std::back_inserter(nodes));
  return nodes;
}

bool is_product(const Repeats& repeats, const KernelGroup& group) {
  return repeats.index->profiles()[&group - repeats.timeline().kernels.groups.data()]
      .in_operator.work.has_value();
}

double time_of_products(const Repeats& repeats) {
  double time = 0;
  for (const Work& work : nodes_of_warm_step(repeats)) {
    if (work.kernel_count > 0 &&
        is_product(repeats, repeats.timeline().group_of(work.first_kernel)))
      time += gpu_time_of(work);
  }
  return time;
}

// Watching a launch takes up to a hundred times as long as running it. But without indices, what a
// library's kernel touches follows from its operator's shapes, so one launch can stand for many.
std::map<std::uint32_t, std::uint32_t> patterns_of_calls(const Repeats& repeats,
                                                         const StepOperators& operators) {
  std::map<std::uint32_t, std::uint32_t> patterns;  // By correlation.
  if (operators.has_changing_shapes || repeats.is_uneven) return patterns;
  using Key = std::tuple<std::uint32_t, std::size_t, const KernelProfile*, std::uint64_t>;
  std::map<Key, std::uint32_t> numbers;
  for (const OpCall& call : operators.calls) {
    for (std::size_t nth = 0; nth < call.places.size() && has_fixed_accesses(*call.op); ++nth) {
      for (const std::size_t step : {repeats.first_warm, repeats.first_warm + 1}) {
        const Work& work = *repeats.step(step)[call.places[nth]];
        const CallInOp* in_op = operators.by_place[call.places[nth]];
        if (in_op == nullptr || work.call->kind != CallKind::kLaunch || work.kernel_count == 0)
          continue;
        const KernelProfile& kernel = repeats.index->profile_of(work.first_kernel);
        if (kernel.library.empty()) continue;
        const Key key{in_op->op, nth, &kernel, work.call->amount};
        patterns[work.call->correlation] =
            numbers.try_emplace(key, numbers.size() + 1).first->second;
      }
    }
  }
  return patterns;
}

// By correlation.
std::map<std::uint32_t, const Operand*> sequences_of_calls(const Repeats& repeats,
                                                           const StepOperators& operators) {
  std::map<std::uint32_t, const Operand*> sequences;
  if (operators.has_changing_shapes) return sequences;
  for (const OpCall& call : operators.calls) {
    const Operand* tokens = sequences_looked_up(*repeats.timeline().process, *call.op);
    if (tokens == nullptr || is_named(*call.op, {"copy_"})) continue;
    for (const std::size_t step : {repeats.first_warm, repeats.first_warm + 1})
      sequences[repeats.step(step)[call.places.back()]->call->correlation] = tokens;
  }
  return sequences;
}

// Small kernels have no bytes worth saving, but theirs show whether a loop's rounds are
// independent.
bool may_loop_over_items(const Repeats& repeats) {
  constexpr std::size_t kMostSmallCalls = 8000;
  if (repeats.timeline().framework != Framework::kPyTorch || repeats.length > kMostSmallCalls)
    return false;
  const StepOperators operators = operators_of(repeats);
  return !operators.calls.empty() && (repeats.is_uneven || !operators.has_changing_shapes);
}

}  // namespace

bool is_worth_following(const Scope& scope, const Repeats& repeats) {
  std::size_t count = 0;
  std::size_t kernels = 0;
  for (const Work& work : nodes_of_warm_step(repeats)) {
    const auto transfers = work.transfers(*repeats.timeline().process);
    if (gpu_time_of(work) < kTooShortNs ||
        std::ranges::any_of(transfers, involves_host, &Transfer::kind))
      continue;
    ++count;
    kernels += work.kernel_count > 0 &&
                       !scope.is_hidden_by_host(repeats.index->profile_of(work.first_kernel))
                   ? 1
                   : 0;
  }
  return count >= 2 && kernels >= 1;
}

const char* obstacle_to_following(const Scope& scope, const Repeats& repeats) {
  const std::vector<Work> nodes = nodes_of_warm_step(repeats);
  if (nodes.size() > kMostNodes) return "it has more than 20,000 launches and copies";
  const auto is_out_of_scope = [&](const Work& work) {
    return !scope.covers(repeats.timeline(), work.range);
  };
  const std::span followed(repeats.step(repeats.first_warm - 1).front(), last_followed(repeats));
  if (std::ranges::any_of(followed, is_out_of_scope))
    return "other ranges' work lies between its own";
  if (std::ranges::any_of(followed, &Call::is_unsaved, &Work::call))
    return "its calls were not saved";
  if (!has_steady_graphs(repeats)) return "its graph changes";
  double time = 0;
  for (const Work& work : nodes) {
    time += gpu_time_of(work);
    if (work.kernel_count == 0) continue;
    const KernelProfile& kernel = repeats.index->profile_of(work.first_kernel);
    if (scope.need_company.contains(&kernel) || kernel.group->is_parent)
      return "one of its kernels cannot run alone";
  }
  return time > kLongestStepNs ? "it takes more than 2 s" : nullptr;
}

FollowedSteps steps_to_follow(const Repeats& repeats) {
  const Work* first = last_launch_before(repeats);
  if (first == nullptr) return {};
  const bool skips_products = time_of_products(repeats) > kLongestWatchedProductsNs;
  FollowedSteps steps{
      .first_step = repeats.step(repeats.first_warm).front()->call->correlation,
      .second_step = repeats.step(repeats.first_warm + 1).front()->call->correlation};
  for_each_launch(repeats.timeline(), *last_followed(repeats), [&](const TimelineLaunch& launch) {
    if (launch.work < first || steps.launches.size() > limits::kFollowedWork) return;
    steps.launches.push_back(launch.pick());
    steps.launches.back().is_unwatched = steps.launches.back().time > kLongLaunch ||
                                         (skips_products && is_product(repeats, *launch.group));
  });
  return steps.launches.size() > limits::kFollowedWork ? FollowedSteps() : steps;
}

void mark_operators(const Repeats& repeats, FollowedSteps& steps) {
  const StepOperators operators = operators_of(repeats);
  std::map<std::uint32_t, std::uint32_t> patterns = patterns_of_calls(repeats, operators);
  std::map<std::uint32_t, const Operand*> sequences = sequences_of_calls(repeats, operators);
  for (Pick& pick : steps.launches) {
    pick.pattern = patterns[pick.call];
    if (const Operand* tokens = sequences[pick.call])
      std::tie(pick.rows, pick.row_length) = std::pair(tokens->sizes[0], tokens->sizes[1]);
  }
}

std::vector<const FollowedWork*> seen_work(const Capture& capture, const Repeats& repeats) {
  if (capture.followed_work.empty() || !has_steady_graphs(repeats)) return {};
  std::map<std::uint32_t, std::set<LaunchKey>> launches;  // By their calls.
  for (Pick& pick : steps_to_follow(repeats).launches)
    launches[pick.call].insert(std::move(pick.launch));
  if (launches.empty()) return {};

  const Process& process = *repeats.timeline().process;
  const Work* work = last_launch_before(repeats);
  Records rest = records_after(capture, process, *work, launches[work->call->correlation]);
  const auto first_step = repeats.step(repeats.first_warm);
  std::vector<const FollowedWork*> seen;
  while (work++ != repeats.step(repeats.first_warm + 1).back()) {
    if (!work->ran()) continue;
    // Work that is not the step's would shift all the places after it.
    if (work >= first_step.front() && work <= first_step.back() &&
        !std::ranges::binary_search(first_step, work))
      return {};
    const Records own =
        records_of(process, *work, std::move(launches[work->call->correlation]), rest);
    rest = rest.subspan(own.size());
    for (const FollowedWork& one : work >= first_step.front() ? own : Records())
      seen.push_back(&one);
    if (own.size() < count_nodes(*work)) return work > first_step.back() ? seen : decltype(seen)();
  }
  return seen;
}

std::vector<Repeats> distinct_steps(const Scope& scope, const std::deque<SpanIndex>& spans) {
  // Each process and GPU costs a replayer's start.
  constexpr std::size_t kMostSteps = 8;
  constexpr std::size_t kMostProcessesSearched = 64;
  std::vector<Repeats> steps;
  std::set<std::set<std::string_view>> known;
  for (std::size_t i = 0;
       i < std::min(spans.size(), kMostProcessesSearched) && steps.size() < kMostSteps; ++i) {
    std::optional<Repeats> repeats = find_repeats(scope, spans[i]);
    if (!repeats || !(is_worth_following(scope, *repeats) || may_loop_over_items(*repeats)))
      continue;
    const Process& process = *repeats->timeline().process;
    std::set<std::string_view> kernels;
    for (const Work* work : repeats->step(repeats->first_warm)) {
      for (const KernelRun& run : work->kernels(process))
        kernels.insert(process.shapes[run.shape].name);
    }
    if (known.insert(std::move(kernels)).second) steps.push_back(std::move(*repeats));
  }
  return steps;
}

}  // namespace bwprobe
