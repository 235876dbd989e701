#include "analyzers/step/pace.h"

#include <numeric>

#include "analyzers/step/uneven_steps.h"

namespace bwprobe {
namespace {

// Over the median step, a slow one takes both so many times as long and so much longer.
constexpr double kSlowFactor = 1.5;
constexpr double kLeastSlowdownNs = 50'000;
constexpr double kShareOfSlowSteps = 0.05;

using Works = std::span<const Work* const>;

double mean_of(std::span<const double> values) {
  return values.empty()
             ? 0
             : std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
}

// A long loop is cut into stretches, and the median of their means counts. Steps that overlap may
// end in bursts, which stay whole.
double typical_of(std::span<const double> values, std::size_t burst = 1) {
  constexpr std::size_t kLongLoop = 32;
  constexpr std::size_t kStretches = 7;
  const std::size_t least = values.size() > kLongLoop ? values.size() / kStretches : 1;
  const std::size_t length = std::min((least + burst - 1) / burst * burst, values.size());
  std::vector<double> means;
  for (; values.size() >= length; values = values.subspan(length))
    means.push_back(mean_of(values.first(length)));
  std::ranges::sort(means);
  return means[(means.size() - 1) / 2];
}

StepPace pace_of(std::vector<double> times, std::size_t burst = 1) {
  StepPace pace{.mean = mean_of(
                    std::span(times).first(std::max(times.size() / burst * burst, std::size_t{1}))),
                .typical = std::max(typical_of(times, burst), 1.0)};
  std::ranges::sort(times);
  const std::size_t quarter = times.size() / 4;
  pace.spread = (times.rbegin()[quarter] - times[quarter]) / pace.typical;
  pace.shortest = std::max(times.front(), 0.0);
  pace.longest = times.back();
  return pace;
}

std::uint64_t size_of_work(const Process& process, const Work& work) {
  return work.kernel_count > 0 ? process.shapes[work.kernels(process)[0].shape].grid.count()
                               : work.transfers(process)[0].bytes;
}

// In a sweep over sizes, only the first warm step has the bytes that were followed.
double gpu_time_in(const Repeats& repeats, std::size_t number, std::size_t place) {
  const Process& process = *repeats.timeline().process;
  const Work& alike = *repeats.step(number)[place];
  const Work& warm = *repeats.step(repeats.first_warm)[place];
  return gpu_time_of(!lacks_work(repeats, number, place) &&
                             size_of_work(process, alike) == size_of_work(process, warm)
                         ? alike
                         : warm);
}

class Periods {
 public:
  Periods(const Repeats& repeats, const IntervalSet& printed, bool is_each_timed_alone)
      : repeats_(repeats), printed_(printed), is_each_timed_alone_(is_each_timed_alone) {
    std::set<std::uint32_t> streams;
    for (std::size_t i = repeats.first_warm; i < repeats.count(); ++i)
      streams.insert(warm_.emplace_back(repeats.step(i)).back()->call->stream);
    streams_ = streams.size();
    size_ = size_of_step(warm_[0]);
    std::ranges::stable_sort(warm_, {}, [](Works works) { return works.back()->gpu_end; });
  }

  [[nodiscard]] StepPace pace() const {
    std::vector<double> times;
    std::vector<Interval> intervals;
    std::vector<double> with_break;
    for (std::size_t number = 1; number < warm_.size(); ++number) {
      const std::size_t run = repeats_.steps_in_a_run;
      const std::size_t i = is_like_the_first(warm_[number]) ? number : 1;
      if (run > 0 && (repeats_.first_warm + number) % run == 0) {
        with_break.push_back(until_end_of(number));
        continue;
      }
      times.push_back(until_end_of(i));
      intervals.push_back({warm_[i - 1].back()->gpu_end, warm_[i].back()->gpu_end});
    }
    if (times.empty()) return pace_of(with_break);
    const double limit =
        streams_ > 1 ? std::numeric_limits<double>::infinity() : limit_of_slow(times);
    // Those that are slow before any is not are still warming up, unless the program times them.
    const std::size_t warming =
        printed_.length() > 0 ? 0 : std::ranges::find_if(times, [&](double time) {
                                      return time <= limit;
                                    }) - times.begin();
    StepPace pace =
        pace_of({times.begin() + static_cast<std::ptrdiff_t>(warming), times.end()}, streams_);
    pace.between_runs = with_break.empty() ? 0 : std::max(mean_of(with_break) - pace.mean, 0.0);
    double lost = 0;
    for (std::size_t i = warming; i < times.size(); ++i) {
      if (times[i] <= limit) continue;
      pace.slow_steps.push_back(intervals[i]);
      lost += times[i] - limit / kSlowFactor;
    }
    if (lost < kShareOfSlowSteps * pace.mean * static_cast<double>(times.size() - warming))
      pace.slow_steps.clear();
    return pace;
  }

 private:
  static double limit_of_slow(std::vector<double> times) {
    const auto median = times.begin() + (std::ssize(times) - 1) / 2;
    std::ranges::nth_element(times, median);
    return std::max(kSlowFactor * *median, *median + kLeastSlowdownNs);
  }

  [[nodiscard]] double size_of_step(Works works) const {
    double sum = 0;
    for (const Work* work : works)
      sum += static_cast<double>(size_of_work(*repeats_.timeline().process, *work));
    return sum;
  }

  // A step may grow a little, as with a cache. One of a sweep over sizes is another step.
  [[nodiscard]] bool is_like_the_first(Works works) const {
    constexpr double kMostGrowth = 0.25;
    return repeats_.is_uneven || std::abs(size_of_step(works) - size_) <= kMostGrowth * size_;
  }

  static double time_between(const Work& from, const Work& to) {
    return static_cast<double>(to.gpu_end - from.gpu_end);
  }

  [[nodiscard]] double without_tracing(const Work& from, const Work& to) const {
    const TracingDelay& delay = repeats_.timeline().tracing_delay;
    const double traced = time_between(from, to);
    const double added = delay.on_gpu(*to.call) - delay.on_gpu(*from.call);
    return std::max(traced - (streams_ == 1 ? added : std::max(added, 0.0)), traced / 3);
  }

  [[nodiscard]] double until_end_of(std::size_t i) const {
    const Work& from = *warm_[i - 1].back();
    const Work& first = *warm_[i].front();
    const Work& to = *warm_[i].back();
    const double traced = time_between(from, to);
    // Each stream has its own delay, so only that of the whole loop means anything.
    const double untraced =
        streams_ == 1 ? without_tracing(from, to)
                      : traced * without_tracing(*warm_[0].back(), *warm_.back().back()) /
                            std::max(time_between(*warm_[0].back(), *warm_.back().back()), 1.0);
    const Time called = first.call->start;
    const bool starts_timer = is_each_timed_alone_ || (printed_.contains(called) &&
                                                       printed_.overlap(from.call->start, called) <
                                                           called - from.call->start);
    if (!starts_timer || first.gpu_start <= from.gpu_end) return untraced;
    return std::min(untraced, static_cast<double>(to.gpu_end - first.gpu_start +
                                                  printed_.overlap(from.gpu_end, first.gpu_start)));
  }

  const Repeats& repeats_;
  const IntervalSet& printed_;
  bool is_each_timed_alone_;
  std::vector<Works> warm_;  // By their ends.
  std::size_t streams_ = 0;  // On which steps end.
  double size_ = 0;
};

}  // namespace

double usual_gpu_time(const Repeats& repeats, std::size_t place) {
  std::vector<double> times;
  for (std::size_t number = repeats.first_warm; number < repeats.count(); ++number)
    times.push_back(gpu_time_in(repeats, number, place));
  return typical_of(times);
}

StepPace pace_of_timed_part(const Repeats& repeats, const std::vector<bool>& is_timed) {
  std::vector<double> times;
  for (std::size_t number = repeats.first_warm; number < repeats.count(); ++number) {
    double& time = times.emplace_back();
    for (std::size_t place = 0; place < repeats.length; ++place)
      time += is_timed[place] ? gpu_time_in(repeats, number, place) : 0;
  }
  return pace_of(std::move(times));
}

StepPace pace_of_whole_steps(const Repeats& repeats, const IntervalSet& printed,
                             bool is_each_timed_alone) {
  return Periods(repeats, printed, is_each_timed_alone).pace();
}

}  // namespace bwprobe
