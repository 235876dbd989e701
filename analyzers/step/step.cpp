#include "analyzers/step/step.h"

#include "analyzers/diagnosis.h"
#include "analyzers/scope/scope.h"
#include "analyzers/step/nodes.h"
#include "analyzers/timing/timer_marks.h"

namespace bwprobe {
namespace {

IntervalSet printed_spans(const Scope& scope, const SpanIndex& index) {
  std::set<const Series*> known;
  std::vector<Interval> spans;
  for (const Claim* claim : scope.claims) {
    const Window& window = *claim->facts->window;
    if (!claim->is_proven || window.index != &index || !known.insert(window.series).second)
      continue;
    for (const Span& span : window.series->spans) spans.push_back({span.start, span.end});
  }
  return IntervalSet(std::move(spans));
}

std::string operation_of(const Process& process, const StepWork& one) {
  if (one.kernel != nullptr) return one.kernel->operation();
  constexpr std::array kNames = {"upload", "download", "memcpy", "memcpy", "memset"};
  return kNames.at(static_cast<std::size_t>(one.work->transfers(process)[0].kind));
}

double share_of(const Scope& scope, const Repeats& repeats) {
  const Timeline& timeline = repeats.timeline();
  const auto kernel_time = [&](const Work& work) {
    const bool counts = work.kernel_count > 0 && scope.covers(timeline, work.range) &&
                        !scope.is_tuning(timeline, work);
    return counts ? gpu_time_of(work) : 0;
  };
  double all = 1;
  for (const Work& work : timeline.work) all += kernel_time(work);
  double repeated = 0;
  if (repeats.is_uneven) {
    for (const Work& work : std::span(repeats.work.front(), repeats.work.back() + 1))
      repeated += kernel_time(work);
  } else {
    for (const Work* work : repeats.work) repeated += kernel_time(*work);
  }
  return repeated / all;
}

}  // namespace

double Step::time_of(const OpCall& call) const {
  double sum = 0;
  for (const std::size_t place : call.places) sum += work[place].time;
  return std::max(sum, 1.0);
}

double Step::saving_of(const StepEdit& edit) const {
  double on_gpu = 0;
  for (const auto& entry : edit.saved) on_gpu += entry.second;
  // The time of a timed part is the GPU's alone. A compiled program's calls are too quick to tell
  // from what tracing adds to them.
  return is_partly_timed || !is_from_python ? on_gpu : bwprobe::saving_of(queueing, edit);
}

bool Step::is_main_work() const { return share >= kLeastShareOfMainStep; }

bool Step::has_compiled_part() const {
  const auto is_compiled = [](const StepWork& one) {
    return one.kernel != nullptr && one.kernel->library == "torch.compile";
  };
  return std::ranges::any_of(work, is_compiled) ||
         std::ranges::any_of(operators.calls, [&](const OpCall& call) {
           return enclosing(*timeline().process, *call.op, {"CompiledFunction"}) != nullptr;
         });
}

std::shared_ptr<const Step> find_step(const Capture& capture, const Scope& scope,
                                      const SpanIndex& index) {
  std::optional<Repeats> found = find_repeats(scope, index);
  if (!found) return nullptr;
  const double share = share_of(scope, *found);
  const std::vector<const FollowedWork*> seen = seen_work(capture, *found);
  std::unique_ptr<Flow> flow = seen.empty() ? nullptr : follow_bytes(seen);
  auto step = std::make_shared<Step>(Step{flow ? with_nodes(*found, seen) : std::move(*found)});
  step->flow = std::move(flow);
  step->share = share;
  step->is_from_python = runs_python(*index.timeline().process);
  const Repeats& repeats = step->repeats;
  const Process& process = *index.timeline().process;
  const IntervalSet printed = printed_spans(scope, index);
  const TimerMarks marks(index.timeline());
  for (const Work* work : repeats.step(repeats.first_warm)) {
    const std::size_t place = step->work.size();
    const bool is_whole_graph = work->call->kind == CallKind::kGraphLaunch && !repeats.nodes;
    const bool is_kernel = !is_whole_graph && work->kernel_count > 0;
    StepWork& one = step->work.emplace_back(
        StepWork{work, is_kernel ? &index.profile_of(work->first_kernel) : nullptr});
    one.time = usual_gpu_time(repeats, place);
    one.is_timed = printed.length() == 0 || printed.contains(work->call->start);
    // In the next step, where the start of a timer around the whole loop is past.
    const std::size_t again = (repeats.first_warm + 1) * repeats.length + place;
    one.follows_timer =
        marks.lie_between(*repeats.work[again - 1]->call, *repeats.work[again]->call);
    one.operation = is_whole_graph ? "graph" : operation_of(process, one);
  }
  step->operators = operators_of(repeats);
  step->queueing = queueing_of(repeats);
  for (std::size_t i = 0; i < step->work.size(); ++i) step->queueing[i].on_gpu = step->work[i].time;
  std::vector<Origin> origins = origins_of(repeats, step->operators, step->flow.get());
  for (std::size_t i = 0; i < origins.size(); ++i) step->work[i].origin = std::move(origins[i]);
  step->is_partly_timed = std::ranges::any_of(step->work, &StepWork::is_timed) &&
                          !std::ranges::all_of(step->work, &StepWork::is_timed);
  std::vector<bool> is_timed;
  for (const StepWork& work : step->work) is_timed.push_back(work.is_timed);
  const StepWork& first = step->work[0];
  step->pace = step->is_partly_timed ? pace_of_timed_part(repeats, is_timed)
                                     : pace_of_whole_steps(repeats, printed,
                                                           printed.length() > 0 && first.is_timed &&
                                                               first.follows_timer);
  step->time = std::max(step->pace.mean, 1.0);
  return step;
}

}  // namespace bwprobe
