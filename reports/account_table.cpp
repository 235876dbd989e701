#include <fmt/format.h>

#include "analyzers/summary/program_account.h"
#include "reports/text.h"
#include "text/names.h"
#include "text/units.h"

namespace bwprobe::reports {
namespace {

constexpr std::size_t kMostAccountRows = 5;
constexpr double kShareWorthARow = 0.05;
constexpr std::size_t kLongestQuote = 60;

std::string place_of(const AccountRow& row) {
  if (!row.location) return "";
  if (!row.caller) return short_place(*row.location);
  return fmt::format("{}, from {}", short_place(*row.location),
                     row.caller->file == row.location->file ? std::to_string(row.caller->line)
                                                            : short_place(*row.caller));
}

std::string mechanism_of(const AccountRow& row) {
  return names_of(row.mechanism).words + (row.callee.empty() ? "" : ", in " + row.callee);
}

// Time that is spread over many lines still has few mechanisms.
void add_rest(const KernelRow& kernel, Table& table) {
  constexpr std::size_t kMostMechanisms = 3;
  std::map<Mechanism, std::pair<double, std::size_t>> rest;  // The time, and the rows.
  for (const AccountRow& row : std::span(kernel.account.rows).subspan(table.rows.size())) {
    rest[row.mechanism].first += row.time / std::max(kernel.total_time, 1.0);
    ++rest[row.mechanism].second;
  }
  for (std::size_t i = 0; i < kMostMechanisms && !rest.empty(); ++i) {
    const auto most =
        std::ranges::max_element(rest, {}, [](const auto& entry) { return entry.second; });
    const auto [share, rows] = most->second;
    if (share < 2 * kShareWorthARow) break;
    table.rows.push_back({format_percent(share), names_of(most->first).words,
                          format_count(rows, "other place"), ""});
    rest.erase(most);
  }
  double left = 0;
  for (const auto& entry : rest) left += entry.second.first;
  if (left >= 2 * kShareWorthARow)
    table.rows.push_back({format_percent(left), "all the rest", "", ""});
}

Table elapsed_table(const ElapsedAccount& account) {
  constexpr std::size_t kMostRows = 6;
  constexpr double kLeastShare = 0.03;
  Table table{{{"share"}, {"mechanism", false}, {"where", false}, {"source", false}}};
  double rest = account.time - account.kernel_time;
  for (const AccountRow& row : account.rows) {
    if (table.rows.size() == kMostRows || row.time < kLeastShare * account.time) break;
    table.rows.push_back({format_percent(row.time / account.time), mechanism_of(row), place_of(row),
                          cut_to(kLongestQuote, row.location.value_or(Location{}).text)});
    rest -= row.time;
  }
  if (rest >= kLeastShare / 3 * account.time)
    table.rows.push_back({format_percent(rest / account.time), "other gaps and copies", "", ""});
  table.rows.push_back({format_percent(account.kernel_time / account.time), "kernels", "", ""});
  table.drop_empty_columns();
  return table;
}

}  // namespace

std::vector<ElapsedSection> elapsed_sections(const Diagnosis& diagnosis) {
  std::vector<ElapsedSection> sections;
  if (const ElapsedAccount& all = diagnosis.elapsed;
      all.time > 0 && all.time - all.kernel_time >= kIdleShareThatMatters * all.time)
    sections.push_back(
        {fmt::format("Where {} of steady running go", format_time(all.time)), elapsed_table(all)});
  if (const std::optional<StepAccount>& step = diagnosis.step;
      step && step->matters() && step->slow_steps > 1 && step->slow.time > 0) {
    sections.push_back(
        {fmt::format("Where the time goes in {} slow steps of {}, where the mean is {}",
                     step->slow_steps,
                     format_time(step->slow.time / static_cast<double>(step->slow_steps)),
                     format_time(step->time)),
         elapsed_table(step->slow), true});
  }
  return sections;
}

std::vector<const KernelRow*> accounted_kernels(const Diagnosis& diagnosis) {
  std::vector<const KernelRow*> kernels;
  for (const KernelRow& row : diagnosis.kernels) {
    if (row.shows_account) kernels.push_back(&row);
  }
  return kernels;
}

std::span<const AccountRow> largest_rows(const KernelRow& kernel) {
  const std::vector<AccountRow>& rows = kernel.account.rows;
  std::size_t count = std::min<std::size_t>(rows.size(), 1);
  while (count < std::min(rows.size(), kMostAccountRows) &&
         rows[count].time >= kShareWorthARow * kernel.total_time)
    ++count;
  return std::span(rows).first(count);
}

std::string describe(const AccountRow& row, const KernelRow& kernel) {
  const std::string place = place_of(row);
  return fmt::format("{} {}{}", format_percent(row.time / std::max(kernel.total_time, 1.0)),
                     mechanism_of(row), place.empty() ? "" : " at " + place);
}

Table account_table(const KernelRow& kernel) {
  Table table{{{"share"}, {"mechanism", false}, {"where", false}, {"source", false}}};
  for (const AccountRow& row : largest_rows(kernel)) {
    table.rows.push_back({format_percent(row.time / std::max(kernel.total_time, 1.0)),
                          mechanism_of(row), place_of(row),
                          cut_to(kLongestQuote, row.location.value_or(Location{}).text)});
  }
  add_rest(kernel, table);
  if (kernel.account.basis == Basis::kAddresses) {
    table.footnote = "It has no counters, so these are the least times that its accesses need.";
  } else if (kernel.account.basis == Basis::kCounters) {
    table.footnote = "Estimated from its counters; its stalls were not sampled.";
  }
  table.drop_empty_columns();
  return table;
}

}  // namespace bwprobe::reports
