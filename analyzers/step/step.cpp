#include "analyzers/step/step.h"

#include <numeric>

#include "analyzers/scope/scope.h"
#include "analyzers/step/nodes.h"
#include "analyzers/timing/timer_marks.h"

namespace bwprobe {
namespace {

struct Typical {
  double value;
  double spread;
};

// A timer around many steps sees their mean, which is above their median if the host stalls now and
// then. So a long loop is cut into stretches, and the median of their means counts. Steps that
// overlap may end in bursts, which stay whole.
double typical_of(std::span<const double> values, std::size_t burst = 1) {
  constexpr std::size_t kLongLoop = 32;
  constexpr std::size_t kStretches = 7;
  const std::size_t least = values.size() > kLongLoop ? values.size() / kStretches : 1;
  const std::size_t length = std::min((least + burst - 1) / burst * burst, values.size());
  std::vector<double> means;
  for (; values.size() >= length; values = values.subspan(length)) {
    const std::span<const double> stretch = values.first(length);
    means.push_back(std::reduce(stretch.begin(), stretch.end()) / static_cast<double>(length));
  }
  std::ranges::sort(means);
  return means[(means.size() - 1) / 2];
}

template <class Measure>
std::vector<double> over_steps(std::size_t first, std::size_t end, Measure measure) {
  std::vector<double> values;
  for (std::size_t i = first; i < end; ++i) values.push_back(measure(i));
  return values;
}

Typical with_spread(std::vector<double> values, std::size_t burst = 1) {
  const double typical = typical_of(values, burst);
  std::ranges::sort(values);
  const std::size_t quarter = values.size() / 4;
  return {typical, (values.rbegin()[quarter] - values[quarter]) / std::max(typical, 1.0)};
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
  const auto timed_in = [&](std::size_t number) {
    double timed = 0;
    for (std::size_t place = 0; place < step.work.size(); ++place)
      timed += step.work[place].is_timed ? gpu_time_in(step.repeats, number, place) : 0;
    return timed;
  };
  return with_spread(over_steps(step.repeats.first_warm, step.repeats.count(), timed_in));
}

using Works = std::span<const Work* const>;

std::size_t streams_that_end(const std::vector<Works>& steps) {
  std::set<std::uint32_t> streams;
  for (const Works step : steps) streams.insert(step.back()->call->stream);
  return streams.size();
}

// From the end of each step to the end of the next, less the GPU's idle time between timers.
Typical period_of(const Step& step, const IntervalSet& printed) {
  const Repeats& repeats = step.repeats;
  const bool is_timed_alone =
      printed.length() > 0 && step.work[0].is_timed && step.work[0].follows_timer;
  const TracingDelay& delay = repeats.timeline().tracing_delay;
  const auto sizes_of = [&](Works works) {
    std::uint64_t sum = 0;
    for (const Work* work : works) sum += size_of(*repeats.timeline().process, *work);
    return sum;
  };
  std::vector<Works> warm;
  for (std::size_t i = repeats.first_warm; i < repeats.count(); ++i)
    warm.push_back(repeats.step(i));
  const std::uint64_t size = sizes_of(warm[0]);
  const std::size_t streams = streams_that_end(warm);
  std::ranges::stable_sort(warm, {}, [](Works works) { return works.back()->gpu_end; });
  const auto period = [&](std::size_t number) {
    const std::size_t i = sizes_of(warm[number]) == size ? number : 1;
    const Work& from = *warm[i - 1].back();
    const Work& first = *warm[i].front();
    const Work& to = *warm[i].back();
    const auto traced = static_cast<double>(to.gpu_end - from.gpu_end);
    double untraced = traced - (delay.on_gpu(*to.call) - delay.on_gpu(*from.call));
    // Each stream has its own delay, and those cancel out only in a sum.
    if (streams == 1) untraced = std::max(untraced, traced / 2);
    const Time called = first.call->start;
    const bool starts_timer =
        is_timed_alone || (printed.contains(called) &&
                           printed.overlap(from.call->start, called) < called - from.call->start);
    if (!starts_timer || first.gpu_start <= from.gpu_end) return untraced;
    return std::min(untraced, static_cast<double>(to.gpu_end - first.gpu_start +
                                                  printed.overlap(from.gpu_end, first.gpu_start)));
  };
  return with_spread(over_steps(1, warm.size(), period), streams);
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
  auto step = std::make_shared<Step>(Step{flow ? with_nodes(*found, seen) : std::move(*found)});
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
    one.time = typical_of(over_steps(repeats.first_warm, repeats.count(), [&](std::size_t number) {
      return gpu_time_in(repeats, number, place);
    }));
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
  step->time = std::max(time.value, 1.0);
  step->spread = time.spread;
  return step;
}

}  // namespace bwprobe
