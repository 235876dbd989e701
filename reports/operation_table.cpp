#include <fmt/format.h>

#include "reports/text.h"
#include "text/units.h"

namespace bwprobe::reports {

Table operation_table(const Diagnosis& diagnosis, std::size_t most) {
  constexpr double kShareWorthARow = 0.02;
  constexpr std::size_t kLongestOperation = 62;
  Table table{{{"operation", false},
               {"share"},
               {"calls"},
               {"TFLOP/s"},
               {"GB/s"},
               {"bound by", false},
               {"reaches"}}};
  if (!diagnosis.step || !diagnosis.step->matters()) return table;
  const StepAccount& step = *diagnosis.step;
  const double gpu_time = std::max(step.sum_of(&StepRow::time), 1.0);
  double rest = 0;
  for (const OperationRow& row : step.operations) {
    if (table.rows.size() == most || row.time < kShareWorthARow * gpu_time) {
      rest += row.time;
      continue;
    }
    table.rows.push_back({cut_to(kLongestOperation, row.description),
                          format_percent(row.time / gpu_time), std::to_string(row.calls),
                          format_number(row.operations / row.time / 1000),
                          format_number(row.bytes / row.time), row.bound(),
                          cell(row.share_of_rate(), format_percent)});
  }
  if (!table.rows.empty() && rest > 0)
    table.footnote =
        fmt::format("{} more, with {} of the step's work, are in the JSON report.",
                    step.operations.size() - table.rows.size(), format_percent(rest / gpu_time));
  return table;
}

}  // namespace bwprobe::reports
