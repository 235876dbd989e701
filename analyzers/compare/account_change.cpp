#include "analyzers/compare/account_change.h"

#include <fmt/format.h>

#include "text/names.h"
#include "text/units.h"

namespace bwprobe {
namespace {

constexpr double kLeastShareExplained = 0.5;
constexpr double kShareWorthASecondName = 0.25;

std::map<Mechanism, double> times_in_one_launch(const KernelRow& kernel) {
  std::map<Mechanism, double> times;
  for (const AccountRow& row : kernel.account.rows)
    times[row.mechanism] += row.time * kernel.time / std::max(kernel.total_time, 1.0);
  times.erase(Mechanism::kUnknown);
  return times;
}

// With the line on which the slower side has most of it.
std::string describe_shift(const KernelChange& change, Mechanism mechanism, double added) {
  const AccountRow* row =
      (added > 0 ? change.after : change.before)->account.largest_row_of(mechanism);
  const bool has_line = row != nullptr && row->location && row->location->has_line();
  return fmt::format("{} {} on {}{}", format_time(std::abs(added)), added > 0 ? "more" : "less",
                     names_of(mechanism).words,
                     has_line ? " at " + short_place(*row->location) : "");
}

}  // namespace

std::optional<std::string> change_in_account(const KernelChange& change) {
  const Basis basis = change.before->account.basis;
  const auto has_counters = [](Basis of) { return of >= Basis::kCounters; };
  const double whole = change.after->time - change.before->time;
  if (basis == Basis::kTimeline || whole == 0 ||
      (basis != change.after->account.basis &&
       !(has_counters(basis) && has_counters(change.after->account.basis))))
    return std::nullopt;
  std::map<Mechanism, double> added = times_in_one_launch(*change.after);
  for (const auto& [mechanism, time] : times_in_one_launch(*change.before))
    added[mechanism] -= time;
  std::vector<std::pair<double, Mechanism>> shares;
  double explained = 0;
  for (const auto& [mechanism, time] : added) {
    shares.emplace_back(time / whole, mechanism);
    explained += time / whole;
  }
  if (explained < kLeastShareExplained) return std::nullopt;
  std::ranges::sort(shares, std::greater());
  std::string text = describe_shift(change, shares[0].second, shares[0].first * whole);
  if (shares.size() > 1 && shares[1].first >= kShareWorthASecondName)
    text += ", and " + describe_shift(change, shares[1].second, shares[1].first * whole);
  return text;
}

}  // namespace bwprobe
