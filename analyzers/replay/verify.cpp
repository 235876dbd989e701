#include "analyzers/replay/verify.h"

#include <fmt/format.h>

#include "analyzers/replay/buffers.h"
#include "analyzers/replay/output_check.h"
#include "analyzers/rules/registry.h"
#include "text/units.h"

namespace bwprobe {
namespace {

constexpr std::uint32_t kUsualThreads = 256;
constexpr std::uint32_t kMostThreads = 1024;
constexpr double kLeastMeasuredGain = 1.05;

rules::Reshape reshape_for(const Finding& finding) {
  const rules::KernelRule* rule = rules::kernel_rule(finding.id);
  return rule == nullptr ? rules::Reshape::kNothing : rule->reshapes;
}

// The same threads in blocks of about this size.
LaunchShape regrouped(LaunchShape shape, std::uint32_t threads) {
  const std::uint64_t across = std::uint64_t{shape.grid.x} * shape.block.x;
  shape.block.x = std::max(threads / (shape.block.y * shape.block.z), 1U);
  shape.grid.x = static_cast<std::uint32_t>((across + shape.block.x - 1) / shape.block.x);
  return shape;
}

std::string describe_change(const LaunchShape& from, const LaunchShape& to) {
  const std::string launch = format_launch(to.grid, to.block);
  const std::string shared = format_bytes(to.shared_bytes) + " of dynamic shared memory";
  return from.shared_bytes == to.shared_bytes ? launch
         : from.block == to.block             ? shared
                                              : launch + " and " + shared;
}

// The same blocks with about so many threads, and as much dynamic shared memory for each.
LaunchShape resized(const LaunchShape& shape, std::uint32_t threads) {
  const Dim3 block = regrouped(shape, threads).block;
  return {shape.grid, block,
          static_cast<std::uint32_t>(std::uint64_t{shape.shared_bytes} * block.x / shape.block.x)};
}

std::vector<LaunchShape> other_grids(const LaunchOfFinding& subject, const SavedLaunch& saved) {
  const LaunchShape& now = saved.shape;
  std::vector<LaunchShape> shapes;
  const auto add = [&](std::uint64_t across) {
    shapes.emplace_back(now).grid.x =
        static_cast<std::uint32_t>(std::max<std::uint64_t>(across, 1));
  };
  const std::uint64_t wave =
      std::uint64_t{Occupancy(subject.shape, saved.device).blocks_per_sm} * saved.device.sm_count;
  for (const std::uint64_t waves : {1, 8})
    add(waves * wave / (std::uint64_t{now.grid.y} * now.grid.z));
  // A grid that is too large is so by a whole factor, such as the size of an element.
  if (const std::uint64_t working = subject.writing_blocks; working > 0) {
    const std::uint64_t factor =
        std::max<std::uint64_t>((now.grid.count() + working / 2) / working, 1);
    add((now.grid.x + factor - 1) / factor);
  }
  if (now.grid.count() < saved.device.sm_count && now.block.x > kWarpSize)
    shapes.push_back(regrouped(now, kWarpSize * now.block.y * now.block.z));
  return shapes;
}

std::string describe_refusal(const Trial& trial) {
  if (trial.check.failure == ReplayFailure::kBadInput) return "the kernel cannot be launched";
  if (trial.check.failure != ReplayFailure::kNone) return "the kernel faults or hangs";
  std::string text = trial.summary;
  if (text.starts_with("The edit")) return text.replace(0, 8, "the kernel");
  return text.replace(0, 1, "t");
}

}  // namespace

bool may_need_no_edit(const Finding& finding) {
  return reshape_for(finding) != rules::Reshape::kNothing;
}

std::vector<LaunchShape> shapes_to_try(const LaunchOfFinding& subject, const SavedLaunch& saved) {
  const LaunchShape& now = saved.shape;
  std::vector<LaunchShape> shapes;
  const auto add = [&](const LaunchShape& shape) {
    if (shape != now && std::ranges::count(shapes, shape) == 0) shapes.push_back(shape);
  };
  if (reshape_for(subject.finding) == rules::Reshape::kGrid) {
    std::ranges::for_each(other_grids(subject, saved), add);
  } else if (Occupancy(subject.shape, saved.device).limiter == Limiter::kSharedMemory &&
             now.shared_bytes > 0) {
    for (const std::uint32_t bytes :
         {0U, now.shared_bytes / 16, now.shared_bytes / 4, now.shared_bytes / 2})
      add({now.grid, now.block, bytes});
  }
  for (const std::uint32_t threads : {kUsualThreads, kMostThreads}) {
    if (threads <= now.block.count()) continue;
    add(resized(now, threads));
    add(regrouped(now, threads));
  }
  if (reshape_for(subject.finding) == rules::Reshape::kBlock) add(regrouped(now, kUsualThreads));
  return shapes;
}

Verification judge_trials(const SavedLaunch& saved, const ReplayOutcome& outcome,
                          const std::vector<Trial>& trials) {
  using enum Verification::Result;
  if (!outcome.can_prove())
    return {kNotTried, fmt::format("nothing can be proved of another shape: {}.",
                                   why_unproved(outcome, buffers_of(saved)))};
  const Trial* best = nullptr;
  Gain gain{kLeastMeasuredGain, 1};
  for (const Trial& trial : trials) {
    if (trial.gain && trial.gain->factor() > gain.factor() &&
        is_right_but_for_rounding(trial.check))
      std::tie(best, gain) = std::pair(&trial, *trial.gain);
  }
  if (best != nullptr) {
    const std::string rounding =
        best->check.is_right()
            ? ""
            : fmt::format(" but for rounding ({:.1e} of its size)", largest_error_of(best->check));
    return {kMeasured,
            fmt::format("with {} the output is the same{}, and the measured gain is {} ({} -> {}).",
                        describe_change(saved.shape, best->candidate.shape), rounding,
                        format_factor(gain.factor()), format_time(gain.before),
                        format_time(gain.after)),
            best->candidate.shape, gain};
  }
  const auto declined = std::ranges::find_if(
      trials, [](const Trial& trial) { return !is_right_but_for_rounding(trial.check); });
  if (declined == trials.end())
    return {kNeedsEdit, "no other launch shape is faster, so this needs an edit."};
  return {kNeedsEdit, fmt::format("with {} {}, so this needs an edit.",
                                  describe_change(saved.shape, declined->candidate.shape),
                                  describe_refusal(*declined))};
}

}  // namespace bwprobe
