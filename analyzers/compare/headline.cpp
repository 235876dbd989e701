#include "analyzers/compare/headline.h"

#include <fmt/format.h>

#include <cmath>

#include "analyzers/compare/counts.h"
#include "analyzers/scope/scope.h"
#include "analyzers/text/units.h"

namespace bwprobe {
namespace {

bool has_moved(Trend trend) { return trend == Trend::kSlower || trend == Trend::kFaster; }

std::string from_to(double before, double after) {
  return fmt::format("({} -> {})", format_time(before), format_time(after));
}

// Completes "the kernel is ...".
std::string pace_of(const KernelChange& change) {
  const double before = change.before->time;
  const double after = change.after->time;
  return fmt::format(
      "{} {}{} {}", format_factor(std::max(before, after) / std::min(before, after)),
      after > before ? "slower" : "faster",
      change.before->name == change.after->name ? "" : " than " + change.before->name,
      from_to(before, after));
}

std::string shift_of(const TimeChange& change) {
  return fmt::format("{} {} {} {}", format_time(std::abs(change.after - change.before)),
                     change.after > change.before ? "more goes on" : "less goes on", change.part,
                     from_to(change.before, change.after));
}

std::string place_of(const Finding& finding) {
  if (!finding.location || !finding.location->has_line()) return "";
  const std::string& file = finding.location->file;
  return fmt::format(" at {}:{}", file.substr(file.rfind('/') + 1), finding.location->line);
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

std::string about_finding(const Comparison& comparison, const FindingChange& change) {
  const Finding& finding = change.finding;
  const bool is_fix = change.status == Status::kFixed;
  const Trend expected = is_fix ? Trend::kFaster : Trend::kSlower;
  const auto kernel = std::ranges::find_if(comparison.kernels, [&](const KernelChange& k) {
    return k.trend == expected && (is_fix ? k.before : k.after)->name == finding.kernel;
  });
  const bool is_about_speed =
      finding.gain || finding.id == kMoreBytes || finding.id == kMoreSectors;
  const TimeChange* shift = largest_shift(comparison, expected);
  const std::string cause = finding.title + place_of(finding);
  if (is_about_speed && kernel != comparison.kernels.end()) {
    return is_fix ? fmt::format("Fixed: {}; {} is now {}.", cause, kernel->after->name,
                                pace_of(*kernel))
                  : fmt::format("Regression: {}; the kernel is now {}.", cause, pace_of(*kernel));
  }
  if (is_about_speed && shift != nullptr)
    return fmt::format("{}: {}; {}.", is_fix ? "Fixed" : "Regression", cause, shift_of(*shift));
  return is_fix ? fmt::format("Fixed: {}.", cause)
                : fmt::format("New {}: {}.", name_of(finding.severity), cause);
}

std::string about_kernel(const KernelChange& change) {
  if (!change.before || !change.after) {
    const KernelRow& row = change.after ? *change.after : *change.before;
    return fmt::format("{} is {}, with its {}.", row.name, change.after ? "new" : "gone",
                       format_time(row.total_time));
  }
  if (!has_moved(change.trend)) {
    return fmt::format("{} has {}, not {} {}.", change.after->name,
                       format_count(change.after->launches, "launch"), change.before->launches,
                       from_to(change.before->total_time, change.after->total_time));
  }
  const bool were_sampled = change.before->counts && change.after->counts;
  return fmt::format(
      "{} is {}: {}.", change.after->name, pace_of(change),
      what_differs(change).value_or(
          were_sampled ? "its accesses and launch are the same, so its arithmetic or the machine "
                         "differs"
                       : "its launch is the same, and its accesses were not compared"));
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

}  // namespace

std::string headline_of(const Comparison& comparison) {
  const auto first = [&](Status status) -> const FindingChange* {
    const auto found = std::ranges::find_if(comparison.findings, [&](const FindingChange& c) {
      return c.status == status && c.finding.severity > Severity::kNote &&
             (status == Status::kFixed || !c.finding.is_ignored);
    });
    return found == comparison.findings.end() ? nullptr : &*found;
  };
  if (const FindingChange* change = first(Status::kNew)) return about_finding(comparison, *change);
  if (const Recording& recording = comparison.after.diagnosis.recording; recording.failed())
    return fmt::format("After the change, the program {}.", describe_ending(recording));
  if (const FindingChange* change = first(Status::kFixed))
    return about_finding(comparison, *change);

  const KernelChange* kernel = notable_kernel(comparison);
  const TimeChange* shift = largest_shift(comparison, std::nullopt);
  if (kernel != nullptr && (shift == nullptr || shift == &comparison.kernel_time()))
    return about_kernel(*kernel);
  if (shift != nullptr) return fmt::format("No new finding, but {}.", shift_of(*shift));
  return first(Status::kNotRechecked) != nullptr
             ? "The times are within the noise, but earlier findings could not be checked again."
             : "No change: the times are within the noise, and no warning is new or fixed.";
}

}  // namespace bwprobe
