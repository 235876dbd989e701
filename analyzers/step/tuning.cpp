#include "analyzers/step/tuning.h"

#include "analyzers/step/repeats.h"

namespace bwprobe {
namespace {

// Of a framework's job. In a smaller program, each kernel is of interest.
constexpr std::ptrdiff_t kFewestLibraryKernels = 16;
// Unless the program times what comes after.
constexpr double kLeastShareAfterTuning = 0.25;
// Compiling takes most of the time. A busier GPU is doing work that the user wants done.
constexpr double kMostBusyWhileTuning = 0.1;

std::optional<Time> end_of_tuning(const Scope& scope, const SpanIndex& index) {
  const auto is_of_library = [](const KernelProfile& kernel) { return !kernel.library.empty(); };
  if (std::ranges::count_if(index.profiles(), is_of_library) < kFewestLibraryKernels)
    return std::nullopt;
  const std::optional<Repeats> repeats = find_repeats(scope, index);
  if (!repeats) return std::nullopt;
  const Timeline& timeline = index.timeline();
  const Time start = timeline.work[0].call->start;
  const Time end = repeats->step(repeats->first_warm)[0]->call->start;
  const auto was_timed = [&](const KernelProfile& kernel) {
    return kernel.group->last_work->call->start < end && scope.is_timed(kernel);
  };
  const auto busy = static_cast<double>(timeline.gpu_busy.overlap(start, end));
  if (std::ranges::any_of(index.profiles(), was_timed) ||
      busy > kMostBusyWhileTuning * static_cast<double>(end - start) ||
      (scope.timed_kernels.empty() &&
       busy > (1 - kLeastShareAfterTuning) * static_cast<double>(timeline.gpu_busy.length())))
    return std::nullopt;
  return end;
}

}  // namespace

TuningEnds find_tuning(const Scope& whole, const std::deque<SpanIndex>& spans) {
  TuningEnds ends;
  for (const SpanIndex& index : spans) {
    if (const std::optional<Time> end = end_of_tuning(whole, index)) ends[&index.timeline()] = *end;
  }
  return ends;
}

}  // namespace bwprobe
