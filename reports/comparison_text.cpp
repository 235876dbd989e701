#include "reports/comparison_text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <set>

#include "analyzers/replay/verdict.h"
#include "text/units.h"

namespace bwprobe::reports {
namespace {

constexpr std::size_t kMostKernels = 10;
constexpr double kShareWorthARow = 0.15;
constexpr std::size_t kMostInDetail = 3;
// Of the time that the first kernel moved.
constexpr double kShareInDetail = 0.25;
// A change by more than this factor would not be taken for noise, however short.
constexpr double kBeyondNoise = 3;

std::string describe(Trend trend, double before, double after) {
  if (trend == Trend::kNotJudged) return "";
  const auto [least, most] = std::minmax(before, after);
  if (trend == Trend::kWithinNoise)
    return most > kBeyondNoise * least ? "too short to judge" : "within noise";
  if (least <= 0) return before > 0 ? "gone" : "new";
  const char* direction = trend == Trend::kSlower ? "slower" : "faster";
  return fmt::format("{} {}", format_factor(most / least), direction);
}

std::string before_and_after(const std::string& before, const std::string& after) {
  return before == after ? after : fmt::format("{} -> {}", before, after);
}

std::string range_of(const KernelChange& change) {
  return (change.after ? change.after : change.before)->range;
}

// Such as one large launch in place of many small ones, whose single times cannot be compared.
bool is_cut_differently(const KernelRow& before, const KernelRow& after) {
  constexpr double kMany = 2;
  const auto has_more_and_smaller = [](const KernelRow& a, const KernelRow& b) {
    return static_cast<double>(a.launches) >= kMany * static_cast<double>(b.launches) &&
           kMany * *a.useful_bytes <= *b.useful_bytes;
  };
  return before.useful_bytes && after.useful_bytes &&
         (has_more_and_smaller(before, after) || has_more_and_smaller(after, before));
}

std::string pace_of(const KernelChange& change) {
  if (!change.before || !change.after) return change.after ? "new" : "gone";
  if (is_cut_differently(*change.before, *change.after)) {
    return fmt::format("{} -> {} in all", format_time(change.before->total_time),
                       format_time(change.after->total_time));
  }
  return describe(change.trend, change.before->time, change.after->time);
}

bool are_shapes_of_one_kernel(const KernelChange& a, const KernelChange& b) {
  return name_of(a) == name_of(b) && range_of(a) == range_of(b);
}

std::vector<KernelChange> kernels_worth_a_row(const Comparison& comparison) {
  std::vector<KernelChange> shown;
  for (const KernelChange& change : comparison.kernels) {
    const bool is_dull = change.trend == Trend::kWithinNoise && !shown.empty() &&
                         change.after->share_of_kernel_time < kShareWorthARow;
    if (!is_dull && shown.size() < kMostKernels) shown.push_back(change);
  }
  return shown;
}

bool has_more_work_than_time(const StepFigures& step) {
  constexpr double kVisibly = 1.02;
  return step.gpu_time > kVisibly * step.time;
}

std::string bytes_of(const std::optional<StepFigures>& figures) {
  if (!figures) return "-";
  if (!figures->bytes) return "unknown";
  return format_bytes(*figures->bytes) + (figures->has_unseen_bytes ? "+" : "");
}

}  // namespace

const char* name_of(Status status) {
  constexpr std::array kNames = {"new", "fixed", "unchanged", "not rechecked"};
  return kNames.at(static_cast<std::size_t>(status));
}

std::string name_of(const KernelChange& change) {
  if (!change.before || !change.after)
    return name_of(change.after ? *change.after : *change.before);
  return before_and_after(name_of(*change.before), name_of(*change.after));
}

std::string summarize(const Comparison& comparison) {
  std::vector<std::string> parts;
  const auto add = [&](const char* name, auto is_counted) {
    const auto count = std::ranges::count_if(comparison.findings, is_counted);
    if (count == 0) return;
    parts.push_back(parts.empty() ? format_count(count, fmt::format("{} finding", name))
                                  : fmt::format("{} {}", count, name));
  };
  for (const Status status :
       {Status::kNew, Status::kFixed, Status::kUnchanged, Status::kNotRechecked}) {
    add(name_of(status),
        [&](const FindingChange& c) { return c.status == status && !c.finding.is_ignored; });
  }
  add("ignored", [](const FindingChange& c) { return c.finding.is_ignored; });
  constexpr std::array kOutputs = {"same output; ", "nothing was proved; ", "the output differs; ",
                                   "the edit failed; "};
  const char* output =
      comparison.replay ? kOutputs.at(static_cast<std::size_t>(comparison.replay->best().sameness))
                        : "";
  if (parts.empty())
    parts.emplace_back(comparison.after.diagnosis.gaps.empty()
                           ? "no findings"
                           : "no findings in what could be checked");
  return fmt::format("{}{}", output, fmt::join(parts, ", "));
}

std::vector<std::string> details_of(const Comparison& comparison) {
  return comparison.replay ? comparison.replay->details : std::vector<std::string>();
}

const Recording& recording_of(const FindingChange& change, const Comparison& comparison) {
  return (change.is_from_before() ? comparison.before : comparison.after).diagnosis.recording;
}

Table step_table(const StepChange& step) {
  const StepFigures& was = step.before;
  const StepFigures& is = step.after;
  Table table{{{step.is_of_whole_loop ? "the loop, with its warm-up" : "one step", false},
               {"before"},
               {"after"},
               {"change", false}}};
  table.rows = {{"time", format_time(was.time), format_time(is.time),
                 describe(step.trend, was.time, is.time)},
                {"kernels and copies", format_time(was.gpu_time), format_time(is.gpu_time),
                 describe(step.gpu_trend, was.gpu_time, is.gpu_time)},
                {"calls", std::to_string(was.calls), std::to_string(is.calls), ""}};
  if (was.bytes || is.bytes) table.rows.push_back({"bytes", bytes_of(was), bytes_of(is), ""});
  std::vector<const char*> notes;
  if (was.has_unseen_bytes || is.has_unseen_bytes) notes.push_back(kAboutUnseenBytes);
  if (has_more_work_than_time(was) || has_more_work_than_time(is)) {
    notes.push_back(
        "The work can add up to more than the time: it may overlap or lie outside the "
        "timer, and it includes what tracing added.");
  }
  table.footnote = fmt::format("{}", fmt::join(notes, " "));
  return table;
}

Table part_table(const StepChange& step) {
  constexpr std::size_t kMostParts = 10;
  Table table{{{"where", false}, {"before"}, {"after"}, {"difference"}, {"calls"}, {"bytes"}}};
  // A lone part would repeat the step's figures.
  if (step.parts.size() == 1) return table;
  const auto time = [](const std::optional<StepFigures>& of) {
    return of ? format_time(of->gpu_time) : "-";
  };
  const auto calls = [](const std::optional<StepFigures>& of) {
    return std::to_string(of ? of->calls : 0);
  };
  for (const PartChange& part : step.parts) {
    if (table.rows.size() == kMostParts) break;
    table.rows.push_back(
        {part.name, time(part.before), time(part.after),
         (part.time_added() < 0 ? "-" : "+") + format_time(std::abs(part.time_added())),
         before_and_after(calls(part.before), calls(part.after)),
         step.before.bytes || step.after.bytes
             ? before_and_after(bytes_of(part.before), bytes_of(part.after))
             : ""});
  }
  if (step.parts.size() > kMostParts)
    table.footnote = fmt::format("The JSON report has {} more, which moved less.",
                                 step.parts.size() - kMostParts);
  table.drop_empty_columns();
  return table;
}

Table time_table(const Comparison& comparison) {
  Table table{{{"in the whole run", false}, {"before"}, {"after"}, {"change", false}}};
  for (const auto& [part, before, after, trend] : comparison.time) {
    if (before > 0 || after > 0)
      table.rows.push_back({part == "gaps" ? "idle gaps" : part, format_time(before),
                            format_time(after), describe(trend, before, after)});
  }
  return table;
}

Table kernel_table(const Comparison& comparison) {
  Table table{{{"kernel", false},
               {"range", false},
               {"launch shape", false},
               {"launches"},
               {"before"},
               {"after"},
               {"change", false},
               {"sectors/request"},
               {"of ceiling"}}};
  const std::vector<KernelChange> shown = kernels_worth_a_row(comparison);
  for (const KernelChange& change : shown) {
    const auto both = [&](auto text_of) {
      return before_and_after(text_of(change.before ? *change.before : *change.after),
                              text_of(change.after ? *change.after : *change.before));
    };
    const auto time = [](const std::optional<KernelRow>& row) {
      return row ? format_time(row->time) : "-";
    };
    const auto is_sibling = std::bind_front(are_shapes_of_one_kernel, std::cref(change));
    const auto shape = [](const KernelRow& row) {
      return format_launch(row.grid, row.block) + (row.in_graph ? " (graph)" : "");
    };
    table.rows.push_back(
        {name_of(change), range_of(change),
         std::ranges::count_if(shown, is_sibling) > 1 ? both(shape) : "",
         both([](const KernelRow& row) { return std::to_string(row.launches); }),
         time(change.before), time(change.after), pace_of(change),
         both([](const KernelRow& row) { return cell(row.sectors_per_request, format_number); }),
         both([](const KernelRow& row) { return cell(row.share_of_ceiling(), format_percent); })});
  }
  std::vector<std::string> notes;
  if (shown.size() < comparison.kernels.size())
    notes.push_back(
        fmt::format("The JSON report has {} more.", comparison.kernels.size() - shown.size()));
  if (std::ranges::any_of(shown, [](const KernelChange& c) { return !c.before; }) &&
      std::ranges::any_of(shown, [](const KernelChange& c) { return !c.after; })) {
    notes.emplace_back("If a kernel was renamed, say so with --pair OLD=NEW.");
  }
  table.footnote = fmt::format("{}", fmt::join(notes, " "));
  table.shorten_ranges(1);
  table.drop_empty_columns();
  return table;
}

Table metric_table(const KernelChange& change) {
  Table table{{{"metric", false}, {"before"}, {"after"}}};
  const auto add_text = [&](const char* name, auto text_of) {
    std::vector<std::string> row = {name, text_of(*change.before), text_of(*change.after)};
    if (row[1] != "-" || row[2] != "-") table.rows.push_back(std::move(row));
  };
  const auto add = [&](const char* name, auto value, std::string (*format)(double)) {
    add_text(name, [&](const KernelRow& row) { return cell(std::invoke(value, row), format); });
  };
  add("time", &KernelRow::time, format_time);
  add("bandwidth", &KernelRow::bandwidth, format_bandwidth);
  add("useful bytes", &KernelRow::useful_bytes, format_bytes);
  add("DRAM bytes", &KernelRow::dram_bytes, format_bytes);
  add("sectors per request", &KernelRow::sectors_per_request, format_number);
  add("load efficiency", &KernelRow::load_efficiency, format_percent);
  add("store efficiency", &KernelRow::store_efficiency, format_percent);
  const auto conflicts = [](const KernelRow& row) {
    return row.counts ? std::optional(row.counts->bank_conflicts) : std::nullopt;
  };
  if (conflicts(*change.before) > 0 || conflicts(*change.after) > 0)
    add("bank conflicts", conflicts, format_quantity);
  add("occupancy", &KernelRow::occupancy, format_percent);
  add("registers", &KernelRow::registers, format_number);
  add_text("blocks", [](const KernelRow& row) { return format_shape(row.grid); });
  add_text("threads a block", [](const KernelRow& row) { return format_shape(row.block); });
  if (change.before->is_derived || change.after->is_derived)
    table.footnote = "Without counters, bytes and efficiencies are derived from sampled addresses.";
  return table;
}

std::vector<const KernelChange*> kernels_in_detail(const Comparison& comparison) {
  std::vector<const KernelChange*> found;
  const KernelChange* heaviest = nullptr;
  // Of a sweep, only the best block size is kept.
  std::set<std::string_view> swept;
  for (const KernelChange& change : comparison.kernels) {
    if (change.before && change.after && change.after->has_best_block)
      swept.insert(change.after->name);
  }
  for (const KernelChange& change : comparison.kernels) {
    if (!change.before || !change.after) continue;
    if (swept.contains(change.after->name) && !change.after->has_best_block) continue;
    if (heaviest == nullptr || change.after->total_time > heaviest->after->total_time)
      heaviest = &change;
    const bool is_large = found.empty() || std::abs(change.time_added()) >=
                                               kShareInDetail * std::abs(found[0]->time_added());
    if (change.trend != Trend::kWithinNoise && is_large && found.size() < kMostInDetail &&
        std::ranges::none_of(found, [&](const KernelChange* other) {
          return are_shapes_of_one_kernel(*other, change);
        }))
      found.push_back(&change);
  }
  const bool has_parts = comparison.step && comparison.step->parts.size() > 1;
  if (found.empty() && heaviest != nullptr && !has_parts) found.push_back(heaviest);
  return found;
}

std::vector<Gap> gaps_of(const Comparison& comparison) {
  const std::vector<Gap>& before = comparison.before.diagnosis.gaps;
  const std::vector<Gap>& after = comparison.after.diagnosis.gaps;
  std::vector<Gap> gaps;
  for (const Gap& gap : after) {
    const bool is_shared = std::ranges::count(before, gap.what, &Gap::what) > 0;
    gaps.push_back({(is_shared ? "" : "after: ") + gap.what, gap.cost, gap.remedy});
  }
  for (const Gap& gap : before) {
    if (std::ranges::count(after, gap.what, &Gap::what) == 0)
      gaps.push_back({"before: " + gap.what, gap.cost, gap.remedy});
  }
  return gaps;
}

}  // namespace bwprobe::reports
