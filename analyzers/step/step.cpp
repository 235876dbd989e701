#include "analyzers/step/step.h"

#include "analyzers/scope/scope.h"
#include "analyzers/step/nodes.h"
#include "analyzers/timing/timer_marks.h"

namespace bwprobe {
namespace {

constexpr std::size_t kMostStepsAveraged = 32;

struct Typical {
  double median;
  double spread;
};

template <class Measure>
Typical over_steps(std::size_t first, std::size_t end, Measure measure) {
  std::vector<double> values;
  for (std::size_t i = first; i < end && values.size() < kMostStepsAveraged; ++i)
    values.push_back(measure(i));
  std::ranges::sort(values);
  const double median = values[(values.size() - 1) / 2];
  const std::size_t quarter = values.size() / 4;
  return {median, (values.rbegin()[quarter] - values[quarter]) / std::max(median, 1.0)};
}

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

std::uint64_t size_of(const Process& process, const Work& work) {
  return work.kernel_count > 0 ? process.shapes[work.kernels(process)[0].shape].grid.count()
                               : work.transfers(process)[0].bytes;
}

// In a sweep over sizes, only the first warm step has the bytes that were followed.
double gpu_time_in(const Repeats& repeats, std::size_t number, std::size_t place) {
  const Process& process = *repeats.timeline().process;
  const Work& alike = *repeats.step(number)[place];
  const Work& warm = *repeats.step(repeats.first_warm)[place];
  return gpu_time_of(size_of(process, alike) == size_of(process, warm) ? alike : warm);
}

Typical time_of_timed_part(const Step& step) {
  return over_steps(step.repeats.first_warm, step.repeats.count(), [&](std::size_t number) {
    double timed = 0;
    for (std::size_t place = 0; place < step.work.size(); ++place)
      timed += step.work[place].is_timed ? gpu_time_in(step.repeats, number, place) : 0;
    return timed;
  });
}

// From the end of each step to the end of the next; less, where each step has a timer of its own,
// the GPU's idle time between those timers.
Typical period_of(const Step& step, const IntervalSet& printed) {
  const Repeats& repeats = step.repeats;
  const bool is_timed_alone =
      printed.length() > 0 && step.work[0].is_timed && step.work[0].follows_timer;
  const TracingDelay& delay = repeats.timeline().tracing_delay;
  const auto sizes_of = [&](std::size_t number) {
    std::uint64_t sum = 0;
    for (const Work* work : repeats.step(number))
      sum += size_of(*repeats.timeline().process, *work);
    return sum;
  };
  const std::uint64_t size = sizes_of(repeats.first_warm);
  return over_steps(repeats.first_warm + 1, repeats.count(), [&](std::size_t number) {
    const std::size_t i = sizes_of(number) == size ? number : repeats.first_warm + 1;
    const Work& from = *repeats.step(i - 1).back();
    const Work& to = *repeats.step(i).back();
    const auto traced = static_cast<double>(to.gpu_end - from.gpu_end);
    const double untraced =
        std::max(traced - (delay.on_gpu(*to.call) - delay.on_gpu(*from.call)), traced / 2);
    const Time resumed = repeats.step(i).front()->gpu_start;
    if (!is_timed_alone || resumed <= from.gpu_end) return untraced;
    return std::min(untraced, static_cast<double>(to.gpu_end - resumed +
                                                  printed.overlap(from.gpu_end, resumed)));
  });
}

double share_of(const Scope& scope, const Repeats& repeats) {
  double all = 1;
  for (const Work& work : repeats.timeline().work)
    all += work.kernel_count > 0 && scope.covers(repeats.timeline(), work.range) ? gpu_time_of(work)
                                                                                 : 0;
  double repeated = 0;
  for (const Work* work : repeats.work) repeated += work->kernel_count > 0 ? gpu_time_of(*work) : 0;
  return repeated / all;
}

}  // namespace

std::shared_ptr<const Step> find_step(const Capture& capture, const Scope& scope,
                                      const SpanIndex& index) {
  std::optional<Repeats> found = find_repeats(scope, index);
  if (!found) return nullptr;
  const double share = share_of(scope, *found);
  const std::vector<const FollowedWork*> seen = seen_work(capture, *found);
  std::unique_ptr<Flow> flow = seen.empty() ? nullptr : follow_bytes(seen);
  auto step = std::make_shared<Step>(Step{flow ? with_nodes(*found) : std::move(*found)});
  step->flow = std::move(flow);
  step->share = share;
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
    one.time = over_steps(repeats.first_warm, repeats.count(), [&](std::size_t number) {
                 return gpu_time_in(repeats, number, place);
               }).median;
    one.is_timed = printed.length() == 0 || printed.contains(work->call->start);
    // In the next step, where the start of a timer around the whole loop is past.
    const std::size_t again = (repeats.first_warm + 1) * repeats.length + place;
    one.follows_timer =
        marks.lie_between(*repeats.work[again - 1]->call, *repeats.work[again]->call);
    one.operation = is_whole_graph ? "graph" : operation_of(process, one);
  }
  std::vector<Origin> origins = origins_of(repeats, step->flow.get());
  for (std::size_t i = 0; i < origins.size(); ++i) step->work[i].origin = std::move(origins[i]);
  step->is_partly_timed = std::ranges::any_of(step->work, &StepWork::is_timed) &&
                          !std::ranges::all_of(step->work, &StepWork::is_timed);
  const Typical time =
      step->is_partly_timed ? time_of_timed_part(*step) : period_of(*step, printed);
  step->time = std::max(time.median, 1.0);
  step->spread = time.spread;
  return step;
}

}  // namespace bwprobe
