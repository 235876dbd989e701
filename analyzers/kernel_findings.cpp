#include "analyzers/kernel_findings.h"

#include <fmt/ranges.h>

#include <cmath>

#include "analyzers/library_advice.h"
#include "analyzers/rules/registry.h"

namespace bwprobe {
namespace {

using rules::Cause;

// Less than this is lost in the cost of launching.
constexpr double kLeastSavedNs = 3000;
// How much of the best gain, as a logarithm, an earlier rule must explain to be preferred.
constexpr double kExplainsMost = 0.6;
constexpr double kNoGain = 1.01;

std::vector<Cause> all_causes(const KernelProfile& kernel) {
  std::vector<Cause> causes;
  for (const rules::KernelRule& rule : rules::registry().kernel_rules) {
    std::optional<Cause> cause = rule.check(kernel);
    if (!cause) continue;
    cause->finding.id = rule.id;
    cause->finding.gain = {kernel.time, std::clamp(cause->time_after_fix, 1.0, kernel.time)};
    if (adapt_to_library(kernel, *cause)) causes.push_back(std::move(*cause));
  }
  return causes;
}

bool is_worth_fixing(const Cause& cause) {
  const Gain& gain = *cause.finding.gain;
  return cause.finding.severity != Severity::kNote && gain.factor() >= kWorthwhile &&
         gain.before - gain.after >= kLeastSavedNs;
}

const Cause& main_cause(const std::vector<Cause>& causes) {
  double best = 0;
  for (const Cause& cause : causes)
    best = std::max(best, is_worth_fixing(cause) ? std::log(cause.finding.gain->factor()) : 0);
  const auto found = std::ranges::find_if(causes, [&](const Cause& cause) {
    return is_worth_fixing(cause) && std::log(cause.finding.gain->factor()) >= kExplainsMost * best;
  });
  return found == causes.end() ? causes[0] : *found;
}

// A kernel that runs once, beside those that the program times, fills buffers or checks results.
bool is_set_up(const Scope& scope, const KernelProfile& kernel) {
  return !scope.timed_kernels.empty() && !scope.is_timed(kernel) && kernel.group->launches <= 3;
}

}  // namespace

std::optional<KernelCause> find_cause(const Scope& scope, const KernelProfile& kernel) {
  if (!kernel.traffic || (!kernel.has_own_time && kernel.group->always_faults)) return std::nullopt;
  const std::vector<Cause> causes = all_causes(kernel);
  if (causes.empty()) return std::nullopt;
  const Cause& cause = main_cause(causes);
  const bool matters = scope.share_of(kernel) >= kShareThatMatters;
  // A small kernel that is over as soon as it has begun has nothing to teach.
  const bool is_trivial = kernel.time < kTooShortNs && kernel.occupancy.waves < 1;
  if ((is_trivial || !kernel.has_own_time) && !is_worth_fixing(cause)) return std::nullopt;

  Finding finding = cause.finding;
  finding.severity = matters && is_worth_fixing(cause) ? Severity::kWarning : Severity::kNote;
  finding.time_saved = static_cast<double>(kernel.group->total) * (1 - 1 / finding.gain->factor());
  std::vector<std::string_view> symptoms;
  for (const Cause& other : causes) {
    if (&other != &cause && !other.symptom.empty()) symptoms.push_back(other.symptom);
  }
  if (!symptoms.empty())
    finding.evidence.push_back(fmt::format("With it: {}.", fmt::join(symptoms, "; ")));
  if (!kernel.has_own_time)
    finding.evidence.emplace_back(
        "Other kernels ran beside it; the gain counts only the time that it ran alone.");
  if (finding.gain->factor() < kWorthwhile || kernel.time - finding.gain->after < kLeastSavedNs) {
    finding.evidence.emplace_back("On this GPU it costs little.");
  } else if (!matters) {
    finding.evidence.push_back(fmt::format("The kernel has only {} of the kernel time.",
                                           format_percent(scope.share_of(kernel))));
  }
  const bool has_nothing_to_gain =
      finding.gain->factor() < kNoGain && kernel.time >= kTooShortNs && kernel.is_at_ceiling();
  return KernelCause{finding, !is_set_up(scope, kernel) && !has_nothing_to_gain &&
                                  (matters || is_worth_fixing(cause))};
}

}  // namespace bwprobe
