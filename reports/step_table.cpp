#include <fmt/format.h>

#include "reports/text.h"
#include "text/units.h"

namespace bwprobe::reports {
namespace {

constexpr double kVisibleSpread = 1.1;
constexpr double kMostOfProgram = 0.8;
constexpr double kShareWorthARow = 0.01;
constexpr std::size_t kLongestOperations = 36;
constexpr std::size_t kLongestOperation = 28;

std::string operations_of(const StepRow& row) {
  std::string names;
  for (const auto& [name, time] : row.operations) {
    const std::string next = (names.empty() ? "" : ", ") + cut_to(kLongestOperation, name);
    if (names.size() + next.size() > kLongestOperations) return names + ", ...";
    names += next;
  }
  return names;
}

std::vector<std::string> cells_of(std::string place, const StepRow& row, double gpu_time) {
  return {std::move(place),
          format_percent(row.time / gpu_time),
          format_time(row.time),
          std::to_string(row.calls),
          cell(row.bytes, format_bytes) + (row.has_unseen_bytes ? "+" : ""),
          row.avoidable_time > 0 ? format_time(row.avoidable_time) : "-",
          operations_of(row)};
}

}  // namespace

bool leads_with_step(const Diagnosis& diagnosis) {
  // With fewer different kernels, their table says as much as the account of their step.
  constexpr std::size_t kFewestKernelsOfALongStep = 5;
  return diagnosis.step && diagnosis.step->kernels >= kFewestKernelsOfALongStep &&
         diagnosis.step->matters();
}

std::string describe(const StepAccount& step) {
  std::string text = fmt::format(
      "A step takes {}{}, with {} of work on the GPU, and ran {} times.", format_time(step.time),
      step.longest < kVisibleSpread * step.shortest
          ? ""
          : fmt::format(" on average ({} to {})", format_time(step.shortest),
                        format_time(step.longest)),
      format_time(step.sum_of(&StepRow::time)), step.repeats);
  if (step.time_between_runs > 0) {
    text += fmt::format(
        " The steps come {} in a row, and the work before each such run, as for a prompt, takes "
        "{}.",
        step.steps_in_a_run, format_time(step.time_between_runs));
  }
  if (step.share_of_kernel_time < kMostOfProgram)
    text += fmt::format(" Those runs have {} of the kernel time.",
                        format_percent(step.share_of_kernel_time));
  if (step.tuning_kernels > 0) {
    text += fmt::format(" {} of libraries ran only in set-up and tuning, for {}, and are left out.",
                        format_count(step.tuning_kernels, "kernel"), format_time(step.tuning_time));
  }
  return text;
}

std::string describe(const StepRow& row, const Recording& recording) {
  std::string place = !row.module.empty() ? row.module
                      : row.location      ? describe(*row.location, recording)
                                          : "(no line)";
  return row.is_backward ? place + ", backward" : place;
}

Table step_table(const Diagnosis& diagnosis, std::size_t most) {
  Table table{{{"where", false},
               {"share"},
               {"time"},
               {"calls"},
               {"bytes"},
               {"avoidable"},
               {"operations", false}}};
  const StepAccount& step = *diagnosis.step;
  const double gpu_time = std::max(step.sum_of(&StepRow::time), 1.0);
  StepRow rest;
  for (const StepRow& row : step.rows) {
    const bool is_only_small_one = rest.calls == 0 && &row == &step.rows.back();
    if ((row.time >= kShareWorthARow * gpu_time && table.rows.size() < most) || is_only_small_one) {
      table.rows.push_back(cells_of(describe(row, diagnosis.recording), row, gpu_time));
    } else {
      rest.calls += row.calls;
      rest.time += row.time;
      rest.avoidable_time += row.avoidable_time;
      if (row.bytes) rest.bytes = rest.bytes.value_or(0) + *row.bytes;
      rest.has_unseen_bytes = rest.has_unseen_bytes || row.has_unseen_bytes;
    }
  }
  if (rest.calls > 0)
    table.rows.push_back(
        cells_of(fmt::format("{} more", step.rows.size() - table.rows.size()), rest, gpu_time));
  if (std::ranges::any_of(step.rows, &StepRow::has_unseen_bytes))
    table.footnote = kAboutUnseenBytes;
  table.drop_empty_columns();
  return table;
}

}  // namespace bwprobe::reports
