#include "analyzers/judgement/kernel_findings.h"

#include <fmt/ranges.h>

#include <cmath>

#include "analyzers/judgement/library_advice.h"
#include "analyzers/rules/registry.h"

namespace bwprobe {
namespace {

using rules::Cause;

// How much of the best gain, as a logarithm, an earlier rule must explain to be preferred.
constexpr double kExplainsMost = 0.6;
constexpr double kNoGain = 1.01;
constexpr double kShareBeyondSetUp = 0.95;
constexpr std::uint64_t kMostSetUpsOfAShape = 3;
constexpr std::uint64_t kMostSetUpsOfAKernel = 32;

// Unless a fix takes waste off a saturated unit, its gain is known too roughly to warn of a small
// one.
bool is_gain_precise(const KernelProfile& kernel, const rules::KernelRule& rule,
                     const Cause& cause) {
  if (kernel.group->counters == nullptr) return true;
  const Resource limit = kernel.costs.limit();
  const double in_waste = kernel.account.time_of(Mechanism::kWastedBytes) +
                          kernel.account.time_of(Mechanism::kLocalMemory);
  return (rule.lowers | cause.relief.also_lowers).has(limit) &&
         (limit != Resource::kDram || kernel.time >= kWorthwhile * (kernel.time - in_waste));
}

// Beside a saturated unit that the fix leaves alone, even a note would point the wrong way. A fix
// that lowers nothing only spreads the work, which can still fill the rest of that unit's time.
bool misses_the_limit(const KernelProfile& kernel, const rules::KernelRule& rule,
                      const Gain& gain) {
  const Resource limit = kernel.costs.limit();
  return limit > Resource::kDram && limit < Resource::kSlowestSm && !rule.lowers.has(limit) &&
         gain.factor() < (rule.lowers == Resources() ? kWorthwhile : kNear);
}

std::vector<Cause> all_causes(const KernelProfile& kernel) {
  std::vector<Cause> causes;
  for (const rules::KernelRule* rule : rules::registry().kernel_rules) {
    std::optional<Cause> cause = rule->check(kernel);
    if (!cause) continue;
    cause->finding.id = rule->id;
    cause->finding.is_in_kernel = true;
    cause->finding.gain = {kernel.time, time_after(kernel, rule->lowers, cause->relief),
                           Gain::Of::kLaunch};
    if (cause->finding.gain->factor() < cause->least_gain) continue;
    if (misses_the_limit(kernel, *rule, *cause->finding.gain)) continue;
    if (!is_gain_precise(kernel, *rule, *cause))
      cause->gain_to_warn = std::max(cause->gain_to_warn, rules::kClearlyWorthwhile);
    if (!rule->fix_in_triton.empty() && kernel.is_triton() && !cause->holds_in_triton)
      cause->finding.fix = rule->fix_in_triton;
    if (adapt_to_library(kernel, *rule, *cause)) causes.push_back(std::move(*cause));
  }
  return causes;
}

bool is_worth_fixing(const Cause& cause) {
  const Gain& gain = *cause.finding.gain;
  return gain.factor() >= cause.gain_to_warn && gain.before - gain.after >= kLeastSavedNs;
}

const Cause& main_cause(const std::vector<Cause>& causes) {
  const bool are_all_notes = std::ranges::none_of(causes, is_worth_fixing);
  const auto weight_of = [&](const Cause& cause) {
    const double gain = cause.finding.gain->factor();
    // A note with so large a gain is one only because its fix is in doubt.
    const bool counts = are_all_notes ? gain >= rules::kClearlyWorthwhile : is_worth_fixing(cause);
    return counts ? std::log(gain) : 0;
  };
  const double best = weight_of(*std::ranges::max_element(causes, {}, weight_of));
  return *std::ranges::find_if(
      causes, [&](const Cause& cause) { return weight_of(cause) >= kExplainsMost * best; });
}

// A kernel that runs once, beside those that the program times, fills buffers or checks results.
bool is_set_up(const Scope& scope, const KernelProfile& kernel) {
  const WholeKernel& whole = scope.wholes.at(&kernel);
  return !scope.timed_kernels.empty() && !scope.is_timed(kernel) &&
         kernel.group->launches <= kMostSetUpsOfAShape && whole.launches <= kMostSetUpsOfAKernel &&
         whole.share < kShareBeyondSetUp;
}

// With the symptoms of the other causes as evidence.
std::optional<Cause> choose(const KernelProfile& kernel, const std::vector<Cause>& causes) {
  if (causes.empty()) return std::nullopt;
  const Cause& chosen = main_cause(causes);
  // A small kernel that is over as soon as it has begun has nothing to teach.
  const bool is_trivial = kernel.time < kTooShortNs && kernel.occupancy.waves < 1;
  if ((is_trivial || !kernel.has_own_time) && !is_worth_fixing(chosen)) return std::nullopt;
  Cause cause = chosen;
  std::vector<std::string_view> symptoms;
  for (const Cause& other : causes) {
    if (&other != &chosen && !other.symptom.empty()) symptoms.push_back(other.symptom);
  }
  if (!symptoms.empty())
    cause.finding.evidence.push_back(fmt::format("Also, {}.", fmt::join(symptoms, "; ")));
  if (!kernel.has_own_time)
    cause.finding.evidence.emplace_back(
        "Other kernels ran beside it; the gain counts only the time that it ran alone.");
  return cause;
}

double share_with(const Scope& scope, const KernelProfile& kernel, const Cause& cause) {
  if (const Sweep* sweep = scope.sweep_of(kernel); sweep != nullptr && sweep->fastest == &kernel)
    return scope.share_of(*sweep);
  return scope.own_share_of(kernel) + (rules::kernel_rule(cause.finding.id)->is_about_the_grid
                                           ? 0
                                           : scope.share_that_it_stands_for(kernel));
}

// Whoever tries several block sizes keeps the fastest, so only that one's faults are warnings. The
// slowest gets a note that names it.
KernelCause weigh_in_sweep(const KernelProfile& kernel, const Sweep& sweep, Finding finding) {
  finding.severity = Severity::kNote;
  finding.gain->after = std::min(std::max(finding.gain->after, sweep.fastest->time), kernel.time);
  finding.time_saved = static_cast<double>(kernel.group->total) * (1 - 1 / finding.gain->factor());
  finding.evidence.push_back(fmt::format(
      "The program tries several block sizes for this work; {} threads do best, with {}.",
      sweep.fastest->shape().block.count(), format_time(sweep.fastest->time)));
  return {finding, &kernel == sweep.slowest && finding.gain->factor() >= kWorthwhile};
}

std::optional<std::string> file_to_edit(const Scope& scope, const KernelProfile& kernel,
                                        const Finding& finding) {
  if (!kernel.library.empty() || !scope.obstacle_to_saving(kernel).empty() ||
      rules::kernel_rule(finding.id)->is_mended_by_host)
    return std::nullopt;
  const AddressSample* sample = kernel.group->addresses;
  return sample != nullptr && sample->entry.has_line() ? sample->entry.file : "";
}

// `share` is that of all the kernels in which this cause is worth fixing.
KernelCause weigh(const Scope& scope, const KernelProfile& kernel, const Cause& cause,
                  double share) {
  Finding finding = cause.finding;
  finding.file_to_edit = file_to_edit(scope, kernel, finding);
  const Sweep* sweep = scope.sweep_of(kernel);
  if (sweep != nullptr && sweep->fastest != &kernel) return weigh_in_sweep(kernel, *sweep, finding);
  share = std::max(is_worth_fixing(cause) ? share : 0, scope.share_of(kernel));
  const bool matters = share >= kShareThatMatters;
  finding.severity = matters && is_worth_fixing(cause) ? Severity::kWarning : Severity::kNote;
  finding.time_saved =
      share_with(scope, kernel, cause) * scope.kernel_time * (1 - 1 / finding.gain->factor());
  if (sweep != nullptr) {
    finding.evidence.push_back(
        fmt::format("This is with blocks of {} threads, the fastest that the program tries.",
                    kernel.shape().block.count()));
  }
  if (finding.gain->factor() < kWorthwhile) {
    finding.evidence.emplace_back("On this GPU it costs little.");
  } else if (kernel.time - finding.gain->after < kLeastSavedNs) {
    finding.evidence.emplace_back("The launch is so short that this costs little.");
  } else if (!matters) {
    finding.evidence.push_back(
        fmt::format("These launches have only {} of the kernel time.", format_percent(share)));
  }
  const bool has_nothing_to_gain = finding.gain->factor() < kNoGain && kernel.time >= kTooShortNs;
  return {finding,
          !is_set_up(scope, kernel) && !has_nothing_to_gain && (matters || is_worth_fixing(cause))};
}

}  // namespace

KernelCauses find_causes(const Scope& scope, std::span<const KernelProfile* const> kernels) {
  KernelCauses found;
  std::vector<std::pair<const KernelProfile*, Cause>> chosen;
  std::map<std::string, double> shares;  // By key_of().
  for (const KernelProfile* kernel : kernels) {
    if (!kernel->traffic || kernel->in_operator.work ||
        (!kernel->has_own_time && kernel->group->always_faults))
      continue;
    std::vector<Cause> causes = all_causes(*kernel);
    std::optional<Cause> cause = choose(*kernel, causes);
    while (cause && scope.selection->accepts(cause->finding)) {
      const KernelCause accepted =
          weigh(scope, *kernel, *cause, share_with(scope, *kernel, *cause));
      if (accepted.is_worth_reporting) found.ignored.push_back(accepted.finding);
      found.main.try_emplace(kernel, KernelCause{accepted.finding});
      // What only shows as a symptom of the accepted cause is accepted with it.
      std::erase_if(causes, [&](const Cause& other) {
        const rules::KernelRule& rule = *rules::kernel_rule(other.finding.id);
        return rule.id == accepted.finding.id || !is_worth_fixing(other) ||
               (rule.is_general && other.finding.location == accepted.finding.location) ||
               rule.is_about_the_launch;
      });
      cause = choose(*kernel, causes);
    }
    if (!cause) continue;
    if (is_worth_fixing(*cause))
      shares[key_of(cause->finding)] += share_with(scope, *kernel, *cause);
    chosen.emplace_back(kernel, std::move(*cause));
  }
  for (const auto& [kernel, cause] : chosen)
    found.main.insert_or_assign(kernel,
                                weigh(scope, *kernel, cause, shares[key_of(cause.finding)]));
  return found;
}

}  // namespace bwprobe
