#pragma once

#include <span>
#include <string>
#include <vector>

#include "analyzers/summary/kernel_totals.h"
#include "reports/layout.h"

// Wording and tables that the formats of a diagnosis share.

namespace bwprobe::reports {

// "file.cu:12", or the function's name.
std::string describe(const Location& location, const Recording& recording);

std::string describe(const GpuSummary& gpu);
std::string describe(const TimeBreakdown& time);
// Empty unless it is of one.
std::string describe_window(const Recording& recording);
std::string describe(const Gain& gain);
// Of a finding that has one; with that for the whole step, if that is another.
std::string describe_gain(const Finding& finding);
// Without its remedy.
std::string describe(const Gap& gap);
// Its severity, or "ignored".
const char* level_of(const Finding& finding);
// Says so if the finding is only likely.
std::string title_of(const Finding& finding);
// "1 error, 2 warnings", or that nothing was found.
std::string summarize(const Diagnosis& diagnosis);
// Whether, findings aside, all was checked and all was well.
bool is_otherwise_clean(const Diagnosis& diagnosis);
// The arguments, quoted for a shell.
std::string command_line(const Recording& recording);

// The two that check an edit of the finding's kernel; none if a replay cannot.
std::vector<std::string> check_commands(const Finding& finding, const Recording& recording);

// Three lanes' bytes within their 32-byte sectors, and a caption.
std::vector<std::string> draw(const WarpPicture& picture);

inline constexpr const char* kAboutUnseenBytes =
    "A + marks rows that also move bytes that cannot be seen, as through tensor maps.";

// Whether the program has enough kernels for its step's account to say more than their table.
bool leads_with_step(const Diagnosis& diagnosis);
std::string describe(const StepAccount& step);
// "Norm, backward", or its line.
std::string describe(const StepRow& row, const Recording& recording);
Table step_table(const Diagnosis& diagnosis, std::size_t most = SIZE_MAX);

// The findings that would shorten the step, each with its gain for all of it. It may have no rows,
// as may the next.
Table plan_table(const Diagnosis& diagnosis);
// Those of its rows.
std::vector<const Finding*> planned_findings(const Diagnosis& diagnosis);
std::string heading_of_plan(const Diagnosis& diagnosis);
inline constexpr std::size_t kFewOperations = 10;
Table operation_table(const Diagnosis& diagnosis, std::size_t most = kFewOperations);

// With its operation first, if it is a framework's.
std::string name_of(const KernelRow& row);
Table kernel_table(const Diagnosis& diagnosis);
Table shape_table(const KernelTotal& kernel);

// Those that matter, and are not at their ceiling.
std::vector<const KernelRow*> accounted_kernels(const Diagnosis& diagnosis);
std::span<const AccountRow> largest_rows(const KernelRow& kernel);
// "54% special functions, in pow at rotary.cu:55".
std::string describe(const AccountRow& row, const KernelRow& kernel);
Table account_table(const KernelRow& kernel);

// Where the time goes in which no kernel runs: in the steady part, and in the slow steps. Each is
// left out if there is little.
struct ElapsedSection {
  std::string heading;
  Table table;
  bool is_of_slow_steps = false;
};
std::vector<ElapsedSection> elapsed_sections(const Diagnosis& diagnosis);

// For a row whose source view has lines: a sentence on its limit, and the lines.
std::string describe_source(const KernelRow& row);
Table source_table(const KernelRow& row);

inline constexpr std::size_t kFewNumbers = 12;
// Correct figures fill up to `most` rows. False ones may go beyond.
std::vector<const CheckedNumber*> shown_numbers(const Diagnosis& diagnosis, std::size_t most);
Table number_table(const Diagnosis& diagnosis, std::size_t most = kFewNumbers);

}  // namespace bwprobe::reports
