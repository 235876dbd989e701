#include <fmt/ranges.h>

#include <span>

#include "analyzers/text/operations.h"
#include "reports/text.h"
#include "text/units.h"

namespace bwprobe::reports {
namespace {

constexpr std::size_t kMostKernels = 12;
constexpr std::size_t kMostShapes = 4;

// A range stands where its first kernel did.
std::vector<KernelTotal> grouped_by_range(std::span<const KernelTotal> kernels) {
  const auto range_of = [](const KernelTotal& kernel) { return kernel.shapes[0]->range; };
  std::vector<KernelTotal> grouped(kernels.begin(), kernels.end());
  std::ranges::stable_sort(grouped, {}, [&](const KernelTotal& kernel) {
    return std::ranges::find(kernels, range_of(kernel), range_of) - kernels.begin();
  });
  return grouped;
}

std::string lost_cell(std::optional<double> time) {
  return time && *time > 0 ? format_time(*time) : "-";
}

// Its time, times its launches, is then far more than they take.
bool has_shorter_launches(const KernelRow& row) {
  return row.time * static_cast<double>(row.launches) > 1.25 * row.total_time;
}

std::vector<std::string> cells_of(const KernelRow& row, std::string name, std::string range,
                                  double share) {
  const std::string mark = row.is_derived ? "~" : "";
  return {std::move(name),
          std::move(range),
          format_percent(share),
          lost_cell(row.lost_time),
          std::to_string(row.launches),
          (has_shorter_launches(row) ? "*" : "") + format_time(row.time),
          mark + cell(row.bandwidth, format_number),
          (row.ceiling ? mark : "") + cell(row.share_of_ceiling(), format_percent),
          cell(row.flops ? std::optional(*row.flops / 1000) : std::nullopt, format_number),
          cell(row.dram_bandwidth, format_number),
          (row.load_efficiency ? mark : "") + cell(row.load_efficiency, format_percent),
          cell(row.occupancy, format_percent),
          row.verdict_text};
}

void explain_marks(Table& table) {
  const auto has_mark = [&](char mark) {
    return std::ranges::any_of(table.rows, [&](const std::vector<std::string>& row) {
      // Names and ranges may begin with anything.
      return std::any_of(row.begin() + 2, row.end(),
                         [&](const std::string& text) { return text.starts_with(mark); });
    });
  };
  std::vector<std::string> notes;
  if (has_mark('~')) notes.emplace_back("~ derived from sampled addresses, not counted.");
  if (has_mark('*')) notes.emplace_back("* one of its long launches; others are much shorter.");
  if (!table.footnote.empty()) notes.push_back(table.footnote);
  table.footnote = fmt::format("{}", fmt::join(notes, " "));
}

Table without_rows(const char* first_heading) {
  return {{{first_heading, false},
           {"range", false},
           {"share"},
           {"lost"},
           {"launches"},
           {"time"},
           {"GB/s"},
           {"of ceiling"},
           {"TFLOP/s"},
           {"DRAM GB/s"},
           {"load eff."},
           {"occupancy"},
           {"verdict", false}}};
}

std::vector<std::string> cells_of_shape(const KernelTotal& kernel, const KernelRow& row,
                                        const char* indent) {
  return cells_of(row,
                  fmt::format("{}{}{}", indent,
                              row.shapes.empty() ? format_launch(row.grid, row.block) : row.shapes,
                              row.in_graph         ? " (graph)"
                              : row.has_best_block ? " (best)"
                                                   : ""),
                  row.range,
                  kernel.share_of_kernel_time * row.total_time / std::max(kernel.total_time, 1.0));
}

void add_rows(const KernelTotal& kernel, Table& table) {
  const KernelRow& main = *kernel.shapes[0];
  if (kernel.shapes.size() == 1) {
    table.rows.push_back(cells_of(main, name_of(main), main.range, kernel.share_of_kernel_time));
    return;
  }
  std::vector<std::string>& sum = table.rows.emplace_back(std::vector{
      fmt::format("{} ({} shapes)", main.shapes.empty() ? name_of(main) : main.operation,
                  kernel.shapes.size()),
      main.range, format_percent(kernel.share_of_kernel_time), lost_cell(kernel.lost_time),
      std::to_string(kernel.launches),
      format_time(kernel.total_time / static_cast<double>(kernel.launches))});
  sum.resize(table.columns.size());
  sum.back() = main.verdict_text;
  for (const KernelRow* row :
       std::span(kernel.shapes).first(std::min(kernel.shapes.size(), kMostShapes))) {
    if (row->verdict == Verdict::kNotSampled) break;
    table.rows.push_back(cells_of_shape(kernel, *row, "  "));
  }
}

}  // namespace

// A framework has one template for many operations.
std::string name_of(const KernelRow& row) {
  constexpr std::size_t kLongestWithOperation = 52;
  if (!row.shapes.empty()) return row.shapes;
  const std::string name = name_with_operation(row.name, row.operation);
  return name == row.name ? name : cut_to(kLongestWithOperation, name);
}

Table shape_table(const KernelTotal& kernel) {
  constexpr std::size_t kMostRows = 10;
  Table table = without_rows("launch");
  for (const KernelRow* row :
       std::span(kernel.shapes).first(std::min(kernel.shapes.size(), kMostRows)))
    table.rows.emplace_back(cells_of_shape(kernel, *row, ""))[1].clear();
  if (kernel.shapes.size() > kMostRows)
    table.footnote =
        fmt::format("{} more are in the JSON report.", kernel.shapes.size() - kMostRows);
  explain_marks(table);
  table.drop_empty_columns();
  return table;
}

Table kernel_table(const Diagnosis& diagnosis) {
  Table table = without_rows("kernel");
  const std::vector<KernelTotal> all = kernel_totals(diagnosis.kernels);
  const std::size_t shown = std::min(all.size(), kMostKernels);
  for (const KernelTotal& kernel : grouped_by_range(std::span(all).first(shown)))
    add_rows(kernel, table);
  double rest = 0;
  for (const KernelTotal& kernel : std::span(all).subspan(shown))
    rest += kernel.share_of_kernel_time;
  if (shown < all.size()) {
    table.footnote = fmt::format("{} more, with {} of the kernel time, are in the JSON report.",
                                 all.size() - shown, format_percent(rest));
  }
  explain_marks(table);
  table.shorten_ranges(1);
  table.drop_empty_columns();
  return table;
}

}  // namespace bwprobe::reports
