#include "analyzers/compare/slowdown.h"

#include <fmt/format.h>

#include "analyzers/compare/account_change.h"
#include "analyzers/compare/step_change.h"
#include "analyzers/scope/scope.h"
#include "analyzers/text/operations.h"
#include "text/units.h"

namespace bwprobe {
namespace {

constexpr double kLeastSlowdown = 1.1;

bool has_same_gpus(const Comparison& comparison) {
  return std::ranges::is_permutation(comparison.before.diagnosis.gpus,
                                     comparison.after.diagnosis.gpus, {}, &GpuSummary::name,
                                     &GpuSummary::name);
}

// Mending a false measurement often gives a program its real work back.
bool gives_a_cause(const FindingChange& change) {
  const Finding& finding = change.finding;
  return (change.status == Status::kNew || (change.status == Status::kFixed && !finding.gain)) &&
         (finding.severity > Severity::kNote || finding.is_ignored);
}

Finding about_slowdown(const std::string& subject, double before, double after,
                       const std::string& cause) {
  return {.id = kSlower,
          .title = fmt::format("{} is {} slower", subject, format_factor(after / before)),
          .evidence = {fmt::format(
              "It takes {}, not {}, which is beyond the noise of the two runs{}.",
              format_time(after), format_time(before), cause.empty() ? "" : ": " + cause)},
          .fix = "if the change is meant to cost this much, record a new baseline.",
          .measurements = {{"before_seconds", before / 1e9}, {"after_seconds", after / 1e9}}};
}

// A kernel may take over work from others, or from the host.
bool is_paid_for(const Comparison& comparison) {
  if (comparison.steady && comparison.steady->trend == Trend::kSlower) return false;
  return comparison.step ? comparison.step->after.time <= comparison.step->before.time
                         : comparison.kernel_time().after <= comparison.kernel_time().before;
}

}  // namespace

std::optional<Finding> find_slowdown(const Comparison& comparison,
                                     const std::vector<FindingChange>& known) {
  if (!comparison.why_unjudged.empty() || !has_same_gpus(comparison) ||
      std::ranges::any_of(known, gives_a_cause) || is_paid_for(comparison))
    return std::nullopt;
  for (const KernelChange& change : comparison.kernels) {
    if (change.trend != Trend::kSlower || change.after->share_of_kernel_time < kShareThatMatters ||
        change.after->time < kLeastSlowdown * change.before->time ||
        change.after->total_time < kLeastSlowdown * change.before->total_time)
      continue;
    const KernelRow& kernel = *change.after;
    Finding finding =
        about_slowdown(name_with_operation(kernel.name, kernel.operation), change.before->time,
                       kernel.time, change_in_account(change).value_or(""));
    std::tie(finding.kernel, finding.operation, finding.range, finding.location) =
        std::tie(kernel.name, kernel.operation, kernel.range, kernel.location);
    return finding;
  }
  if (const std::optional<TimeChange>& steady = comparison.steady;
      steady && steady->trend == Trend::kSlower) {
    return about_slowdown("the steady running", steady->before, steady->after,
                          "its kernels take about as long, but its copies and gaps take longer");
  }
  const std::optional<StepChange>& step = comparison.step;
  if (!step || step->trend != Trend::kSlower ||
      step->after.time < kLeastSlowdown * step->before.time)
    return std::nullopt;
  return about_slowdown(fmt::format("the {}", step->noun()), step->before.time, step->after.time,
                        causes_of(*step));
}

}  // namespace bwprobe
