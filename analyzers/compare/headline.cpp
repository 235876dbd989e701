#include "analyzers/compare/headline.h"

#include <fmt/ranges.h>

#include <cmath>

#include "analyzers/compare/account_change.h"
#include "analyzers/compare/counts.h"
#include "analyzers/compare/step_change.h"
#include "analyzers/scope/scope.h"
#include "analyzers/text/operations.h"
#include "text/units.h"

namespace bwprobe {
namespace {

std::string from_to(double before, double after) {
  return fmt::format("({} -> {})", format_time(before), format_time(after));
}

std::string pace_of(double before, double after) {
  return format_factor(std::max(before, after) / std::min(before, after)) +
         (after > before ? " slower" : " faster");
}

// As in the table of kernels.
std::string name_of(const KernelRow& row) { return name_with_operation(row.name, row.operation); }

// Completes "the kernel is ...".
std::string pace_of(const KernelChange& change) {
  const double before = change.before->time;
  const double after = change.after->time;
  return fmt::format(
      "{}{} {}", pace_of(before, after),
      name_of(*change.before) == name_of(*change.after) ? "" : " than " + name_of(*change.before),
      from_to(before, after));
}

std::string shift_of(const TimeChange& change) {
  return fmt::format("{} {} {} {}", format_time(std::abs(change.after - change.before)),
                     change.after > change.before ? "more goes on" : "less goes on", change.part,
                     from_to(change.before, change.after));
}

std::string place_of(const Finding& finding) {
  if (!finding.location || !finding.location->has_line()) return "";
  return " at " + short_place(*finding.location);
}

const TimeChange* largest_shift(const Comparison& comparison, std::optional<Trend> trend) {
  const TimeChange* largest = nullptr;
  const auto size = [](const TimeChange& change) { return std::abs(change.after - change.before); };
  for (const TimeChange& change : comparison.time) {
    const bool is_wanted = trend ? change.trend == *trend : has_moved(change.trend);
    if (is_wanted && (largest == nullptr || size(change) > size(*largest))) largest = &change;
  }
  return largest;
}

bool is_a_count(const Finding& finding) {
  return finding.id == kMoreBytes || finding.id == kMoreSectors;
}

// A fault on the host can cost time in any part of the run, and the others only in their own.
const TimeChange* shift_behind(const Comparison& comparison, const Finding& finding, Trend trend) {
  if (!is_a_count(finding) && !finding.is_in_kernel) return largest_shift(comparison, trend);
  const TimeChange& own = finding.kernel ? comparison.kernel_time() : comparison.copy_time();
  return own.trend == trend ? &own : nullptr;
}

// Of the finding's kernel, the shape that moved most time this way; in a sweep, the one to keep.
const KernelChange* launches_behind(const Comparison& comparison, const Finding& finding,
                                    Trend trend) {
  const KernelChange* found = nullptr;
  for (const KernelChange& change : comparison.kernels) {
    if (change.trend != trend) continue;
    const KernelRow& slower = trend == Trend::kFaster ? *change.before : *change.after;
    if (slower.name == finding.kernel && (found == nullptr || slower.has_best_block))
      found = &change;
  }
  return found;
}

std::string about_finding(const Comparison& comparison, const FindingChange& change) {
  const Finding& finding = change.finding;
  const bool is_fix = change.status == Status::kFixed;
  const Trend expected = is_fix ? Trend::kFaster : Trend::kSlower;
  const KernelChange* kernel = launches_behind(comparison, finding, expected);
  const bool is_about_speed = finding.gain || is_a_count(finding);
  const TimeChange* shift = shift_behind(comparison, finding, expected);
  const std::string cause = finding.title + place_of(finding);
  if (is_about_speed && kernel != nullptr) {
    return is_fix ? fmt::format("Fixed: {}; {} is now {}.", cause, name_of(*kernel->after),
                                pace_of(*kernel))
                  : fmt::format("Regression: {}; the kernel is now {}.", cause, pace_of(*kernel));
  }
  if (is_about_speed && shift != nullptr)
    return fmt::format("{}: {}; {}.", is_fix ? "Fixed" : "Regression", cause, shift_of(*shift));
  return is_fix ? fmt::format("Fixed: {}.", cause)
                : fmt::format("New {}: {}.", name_of(finding.severity), cause);
}

std::string about_kernel(const Comparison& comparison, const KernelChange& change) {
  if (!change.before || !change.after) {
    const KernelRow& row = change.after ? *change.after : *change.before;
    const auto& others = (change.after ? comparison.before : comparison.after).diagnosis.kernels;
    if (std::ranges::count(others, row.full_name, &KernelRow::full_name) > 0) {
      return fmt::format("{} is {} launched as {}{}, which {} {}.", name_of(row),
                         change.after ? "now" : "no longer", format_launch(row.grid, row.block),
                         row.in_graph ? " in a graph" : "", change.after ? "takes" : "took",
                         format_time(row.total_time));
    }
    return fmt::format("{} is {}, with its {}.", name_of(row), change.after ? "new" : "gone",
                       format_time(row.total_time));
  }
  if (!has_moved(change.trend)) {
    return fmt::format("{} has {}, not {} {}.", name_of(*change.after),
                       format_count(change.after->launches, "launch"), change.before->launches,
                       from_to(change.before->total_time, change.after->total_time));
  }
  for (const auto& [finding, status, _] : comparison.findings) {
    if (status == Status::kNew && finding.is_ignored && finding.gain &&
        change.trend == Trend::kSlower && finding.kernel == change.after->name)
      return fmt::format("{} is {}: {}, which is ignored.", name_of(*change.after), pace_of(change),
                         finding.title);
  }
  const bool were_sampled = change.before->counts && change.after->counts;
  // With the same work, an account only spreads the new time over the same mechanisms.
  const std::string why =
      has_other_counts(change) ? change_in_account(change).value_or("its accounts do not show why")
      : were_sampled
          ? "its accesses and launch are the same, so its arithmetic or the machine differs"
          : "its launch is the same, and its accesses were not compared";
  return fmt::format("{} is {}: {}.", name_of(*change.after), pace_of(change), why);
}

// The kernel that moved the most time, if that is more than noise and it matters.
const KernelChange* notable_kernel(const Comparison& comparison) {
  const auto matters = [](const std::optional<KernelRow>& row) {
    return row && row->share_of_kernel_time >= kShareThatMatters;
  };
  for (const KernelChange& change : comparison.kernels) {
    const bool is_other_work = !change.before || !change.after ||
                               (change.before->launches != change.after->launches &&
                                has_moved(comparison.kernel_time().trend));
    if ((is_other_work || has_moved(change.trend)) &&
        (matters(change.before) || matters(change.after)))
      return &change;
  }
  return nullptr;
}

bool is_news(const FindingChange& change, Status status) {
  return change.status == status && change.finding.severity > Severity::kNote &&
         (status == Status::kFixed || !change.finding.is_ignored);
}

// " Fixed: this; that.", or nothing.
std::string findings_with(const Comparison& comparison, Status status, const char* heading) {
  constexpr std::size_t kMostNamed = 3;
  std::vector<std::string> titles;
  for (const FindingChange& change : comparison.findings) {
    const Finding& finding = change.finding;
    // The user's line may only call the whole model.
    if (is_news(change, status) && titles.size() < kMostNamed)
      titles.push_back(finding.title + (finding.module.empty() ? place_of(finding) : ""));
  }
  return titles.empty() ? "" : fmt::format(" {}: {}.", heading, fmt::join(titles, "; "));
}

// One call then runs many kernels.
bool is_in_graph(const KernelChange& change) {
  return (change.before && change.before->in_graph) || (change.after && change.after->in_graph);
}

// A step of one launch is better told of by its kernel, unless a new finding would hide its gain.
bool leads_with_step(const Comparison& comparison) {
  if (!comparison.step || !has_moved(comparison.step->trend)) return false;
  const StepChange& step = *comparison.step;
  const bool hides_gain = step.trend == Trend::kFaster &&
                          std::ranges::any_of(comparison.findings, [](const FindingChange& c) {
                            return is_news(c, Status::kNew);
                          });
  const KernelChange* kernel = notable_kernel(comparison);
  return hides_gain || step.before.calls > 1 || step.after.calls > 1 ||
         step.gpu_trend != step.trend || kernel == nullptr || is_in_graph(*kernel);
}

// If one kernel's own time has most of the step's change: " A launch of ... spends ... .".
std::string inside_main_kernel(const Comparison& comparison) {
  constexpr double kMostOfTheChange = 0.7;
  const KernelChange* kernel = notable_kernel(comparison);
  if (kernel == nullptr || kernel->trend != comparison.step->trend || !has_other_counts(*kernel))
    return "";
  const TimeChange& all = comparison.kernel_time();
  const std::optional<std::string> why = change_in_account(*kernel);
  return why && std::abs(kernel->time_added()) >=
                     kMostOfTheChange * std::abs(all.after - all.before)
             ? fmt::format(" A launch of {} spends {}.", name_of(*kernel->after), *why)
             : "";
}

std::string about_step(const Comparison& comparison) {
  const StepChange& step = *comparison.step;
  return fmt::format("The {} is {} {}: {}.{}{}{}", step.noun(),
                     pace_of(step.before.time, step.after.time),
                     from_to(step.before.time, step.after.time), causes_of(step),
                     inside_main_kernel(comparison), findings_with(comparison, Status::kNew, "New"),
                     findings_with(comparison, Status::kFixed, "Fixed"));
}

}  // namespace

std::string headline_of(const Comparison& comparison) {
  const auto first = [&](Status status) -> const FindingChange* {
    const auto found = std::ranges::find_if(
        comparison.findings, [&](const FindingChange& c) { return is_news(c, status); });
    return found == comparison.findings.end() ? nullptr : &*found;
  };
  const FindingChange* added = first(Status::kNew);
  const Recording& recording = comparison.after.diagnosis.recording;
  // After an error, the times mean little.
  const bool has_error =
      recording.failed() || (added != nullptr && added->finding.severity == Severity::kError);
  if (!has_error && leads_with_step(comparison)) return about_step(comparison);
  if (added != nullptr) return about_finding(comparison, *added);
  if (recording.failed())
    return fmt::format("After the change, the program {}.", describe_ending(recording));
  if (const FindingChange* change = first(Status::kFixed))
    return about_finding(comparison, *change);

  const KernelChange* kernel = notable_kernel(comparison);
  // Copies and allocations that moved are then the program's setting up, or a noisy start.
  const bool step_says_all =
      comparison.step &&
      (has_moved(comparison.step->trend) ||
       (comparison.has_same_calls() && !has_moved(comparison.kernel_time().trend)));
  const TimeChange* shift = step_says_all ? nullptr : largest_shift(comparison, std::nullopt);
  if (const std::optional<TimeChange>& steady = comparison.steady;
      steady && has_moved(steady->trend) && shift == nullptr) {
    return fmt::format("The steady running is {} {}, with about the same time in kernels.",
                       pace_of(steady->before, steady->after),
                       from_to(steady->before, steady->after));
  }
  if (kernel != nullptr && (shift == nullptr || shift == &comparison.kernel_time()))
    return about_kernel(comparison, *kernel);
  if (shift != nullptr) return fmt::format("No new finding, but {}.", shift_of(*shift));
  if (first(Status::kNotRechecked) != nullptr)
    return "The times are within the noise, but earlier findings could not be checked again.";
  const std::optional<StepChange>& step = comparison.step;
  return fmt::format("No change: {}, and no warning is new or fixed.",
                     step ? fmt::format("the {}'s time is within the noise {}", step->noun(),
                                        from_to(step->before.time, step->after.time))
                          : "the times are within the noise");
}

}  // namespace bwprobe
