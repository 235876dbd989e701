#include "analyzers/compare/compare.h"

#include <fmt/ranges.h>

#include <array>
#include <cmath>
#include <set>
#include <utility>

#include "analyzers/compare/finding_changes.h"
#include "analyzers/compare/headline.h"
#include "analyzers/compare/pairing.h"
#include "analyzers/compare/slowdown.h"
#include "analyzers/compare/step_change.h"
#include "text/names.h"

namespace bwprobe {
namespace {

// The launches of one run agree better than two runs do, so their spread is only part of the noise.
constexpr double kKernelNoise = 0.05;
constexpr double kKernelNoiseNs = 1000;
constexpr std::uint64_t kFewestForSpread = 3;

// The host's share is measured once, and another job on the machine can double it.
struct HostNoise {
  double factor;
  double nanoseconds;
};
constexpr HostNoise kWithOtherWork{1.25, 100'000};
constexpr HostNoise kWithSameWork{3, 50'000'000};
// Unlike a step, the steady running is one sample, and unlike a part, it trips a gate.
constexpr HostNoise kOfSteadyRunning{2, 1'000'000};
constexpr double kNoticeableShare = 0.1;

double noise_of(const KernelRow& before, const KernelRow& after) {
  const bool has_spread = std::min(before.launches, after.launches) >= kFewestForSpread;
  const double share = has_spread ? kKernelNoise + before.spread + after.spread : 3 * kKernelNoise;
  return share * std::min(before.time, after.time) + kKernelNoiseNs;
}

TimeChange change_on_host(const Comparison& comparison, const char* part, double was, double is,
                          HostNoise with_other_work = kWithOtherWork) {
  const TimeBreakdown& before = comparison.before.diagnosis.time;
  const TimeBreakdown& after = comparison.after.diagnosis.time;
  const HostNoise noise = comparison.has_same_calls() ? kWithSameWork : with_other_work;
  const double working = std::min(before.total() - before.start_up, after.total() - after.start_up);
  return {part, was, is,
          trend_of(was, is,
                   std::max({(noise.factor - 1) * std::min(was, is), noise.nanoseconds,
                             kNoticeableShare * working}))};
}

std::optional<TimeChange> steady_change(const Comparison& comparison) {
  constexpr double kSameWork = 1.25;
  const ElapsedAccount& before = comparison.before.diagnosis.elapsed;
  const ElapsedAccount& after = comparison.after.diagnosis.elapsed;
  const auto [less, more] = std::minmax(before.kernel_time, after.kernel_time);
  if (less <= 0 || more > kSameWork * less) return std::nullopt;
  return change_on_host(comparison, "steady running", before.time, after.time, kOfSteadyRunning);
}

std::vector<TimeChange> time_changes(const Comparison& comparison) {
  const TimeBreakdown& before = comparison.before.diagnosis.time;
  const TimeBreakdown& after = comparison.after.diagnosis.time;
  double kernel_noise = 0;
  for (const KernelChange& change : comparison.kernels) {
    if (!change.before || !change.after) continue;
    kernel_noise += noise_of(*change.before, *change.after) *
                    static_cast<double>(std::min(change.before->launches, change.after->launches));
  }
  const auto on_host = [&](const char* part, double was, double is) {
    return change_on_host(comparison, part, was, is);
  };
  // Those in the step are judged with it. The rest are mostly the program's setting up.
  const bool has_step = std::ranges::any_of(
      std::array{&comparison.before, &comparison.after},
      [](const Side* side) { return side->diagnosis.step && side->diagnosis.step->matters(); });
  return {{"kernels", before.kernels, after.kernels,
           trend_of(before.kernels, after.kernels, kernel_noise)},
          on_host("copies", before.copies, after.copies),
          on_host("allocation", before.allocation, after.allocation),
          has_step ? TimeChange{"gaps", before.idle, after.idle}
                   : on_host("gaps", before.idle, after.idle),
          {"start-up", before.start_up, after.start_up}};
}

Sight views_in(const Side& side) {
  Sight sight;
  for (const KernelRow& row : side.diagnosis.kernels) sight.add(row);
  return sight;
}

bool may_be_unrelated(const Comparison& comparison) {
  const auto is_known_pair = [](const KernelChange& change) {
    return change.pairing == Pairing::kByName || change.pairing == Pairing::kByUser;
  };
  return program_name(comparison.before.diagnosis.recording.command) !=
             program_name(comparison.after.diagnosis.recording.command) &&
         std::ranges::none_of(comparison.kernels, is_known_pair);
}

std::string why_unjudged(const Comparison& comparison, bool is_unrelated) {
  for (const Side* side : {&comparison.after, &comparison.before}) {
    if (side->diagnosis.lacks_work)
      return fmt::format("in {}, {}", side->label, side->diagnosis.why_unchecked);
  }
  return is_unrelated ? "these may be unrelated programs; if they are versions of one, name their "
                        "kernels with --pair"
                      : "";
}

void unpair(std::vector<KernelChange>& changes) {
  for (const KernelChange& change : std::exchange(changes, {})) {
    if (change.before) changes.push_back({.before = change.before});
    if (change.after) changes.push_back({.after = change.after});
  }
}

void withhold_verdicts(Comparison& comparison) {
  for (TimeChange& change : comparison.time) change.trend = Trend::kNotJudged;
  for (FindingChange& change : comparison.findings) {
    if (change.status == Status::kFixed) change.status = Status::kNotRechecked;
    if (change.status == Status::kNew && comparison.before.diagnosis.lacks_work) {
      change.status = Status::kNotRechecked;
      change.lacks_baseline = true;
    }
  }
}

std::vector<std::string> warnings_on(const Comparison& comparison) {
  const Side& before = comparison.before;
  const Side& after = comparison.after;
  const auto gpus = [](const Side& side) {
    std::set<std::string> names;
    for (const GpuSummary& gpu : side.diagnosis.gpus) names.insert(gpu.name);
    return fmt::format("{}", fmt::join(names, " and "));
  };
  std::vector<std::string> warnings;
  if (gpus(before) != gpus(after)) {
    warnings.push_back(fmt::format(
        "The captures come from different GPUs ({}, then {}), so the times say little about the "
        "change. Counts still compare.",
        gpus(before), gpus(after)));
  }
  if (may_be_unrelated(comparison)) {
    warnings.push_back(
        fmt::format("{} and {} have no kernel's name in common, and may be unrelated programs.",
                    program_name(before.diagnosis.recording.command),
                    program_name(after.diagnosis.recording.command)));
  }
  if (!before.diagnosis.kernels.empty() && !after.diagnosis.kernels.empty() &&
      views_in(before) != views_in(after)) {
    warnings.emplace_back(
        "The captures hold different views, so a finding may be new only because it could not be "
        "seen before.");
  }
  for (const Side* side : {&before, &after}) {
    if (const Recording& recording = side->diagnosis.recording; recording.is_cut_short())
      warnings.push_back(
          fmt::format("In {}, the program {}.", side->label, describe_ending(recording)));
  }
  return warnings;
}

void put_in_order(std::vector<FindingChange>& findings) {
  std::ranges::stable_sort(findings, {}, [](const FindingChange& c) {
    return std::tuple(c.status, c.finding.is_ignored, -static_cast<int>(c.finding.severity));
  });
}

}  // namespace

Comparison compare(Side before, Side after, const std::vector<NamedPair>& pairs,
                   const std::vector<Accepted>& accepted) {
  Comparison comparison{std::move(before), std::move(after)};

  comparison.kernels =
      pair_kernels(comparison.before.diagnosis.kernels, comparison.after.diagnosis.kernels, pairs);
  for (KernelChange& change : comparison.kernels) {
    if (!change.before || !change.after) continue;
    change.trend =
        trend_of(change.before->time, change.after->time, noise_of(*change.before, *change.after));
  }
  const bool is_unrelated = may_be_unrelated(comparison);
  comparison.why_unjudged = why_unjudged(comparison, is_unrelated);
  const bool is_judged = comparison.why_unjudged.empty();
  if (is_unrelated) unpair(comparison.kernels);
  std::ranges::stable_sort(comparison.kernels, std::greater(),
                           [](const KernelChange& c) { return std::abs(c.time_added()); });
  if (is_judged) {
    comparison.step = compare_steps(comparison.before.diagnosis, comparison.after.diagnosis);
    if (!comparison.step) comparison.steady = steady_change(comparison);
  }
  comparison.time = time_changes(comparison);
  comparison.warnings = warnings_on(comparison);

  comparison.findings = compare_findings(comparison, accepted);
  if (!is_judged) withhold_verdicts(comparison);
  put_in_order(comparison.findings);
  comparison.headline = is_judged ? headline_of(comparison)
                                  : fmt::format("Nothing can be called fixed or slower: {}.",
                                                comparison.why_unjudged);
  return comparison;
}

void add_slowdown(Comparison& comparison, const std::vector<Accepted>& accepted) {
  std::optional<Finding> slower = find_slowdown(comparison, comparison.findings);
  if (!slower) return;
  mark_if_accepted(*slower, accepted);
  comparison.findings.push_back({*slower, Status::kNew});
  put_in_order(comparison.findings);
}

}  // namespace bwprobe
