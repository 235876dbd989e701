#include "reports/text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "analyzers/kernels/request_cost.h"
#include "analyzers/summary/program_account.h"
#include "reports/links.h"
#include "text/names.h"
#include "text/units.h"

namespace bwprobe::reports {
namespace {

constexpr std::size_t kMostFalseNumbers = 100;
constexpr std::size_t kLongestOutputLine = 48;
constexpr double kSavingWorthSaying = 0.01;
constexpr double kTracingWorthSaying = 0.05;

// The line of output or, if that is long, only the figure.
std::string excerpt(const CheckedNumber& number) {
  const std::string& line = number.line;
  const std::size_t begin = std::min(line.find_first_not_of(" \t"), line.size());
  if (line.size() - begin <= kLongestOutputLine) return line.substr(begin);
  return number.printed;
}

std::string verdict_on(const CheckedNumber& number) {
  if (number.saving_share > kSavingWorthSaying) {
    return fmt::format("{}; tracing, and saving data for the replay, added {} to its time",
                       number.verdict, format_percent(number.tracing_share));
  }
  // Beside a fault, it would read as the cause.
  if (number.tracing_share <= kTracingWorthSaying || !number.finding_id.empty())
    return number.verdict;
  return fmt::format("{}; tracing added {} to its time", number.verdict,
                     format_percent(number.tracing_share));
}

std::string true_value_of(const CheckedNumber& number) {
  const auto format = number.is_bandwidth ? format_bandwidth : format_time;
  if (!number.true_value || number.uncertainty == 1) return cell(number.true_value, format);
  const auto [low, high] = number.true_range();
  return fmt::format("{} to {}", format(low), format(high));
}

// Empty if it is nearly all the timed work.
std::string contents_of(const CheckedNumber& number) {
  constexpr double kShareWorthSaying = 0.1;
  std::vector<std::string> parts;
  for (const auto& [share, name] :
       {std::pair(number.other_work_share, "other work"), {number.idle_share, "idle"}}) {
    if (share >= kShareWorthSaying)
      parts.push_back(fmt::format("{} {}", format_percent(share), name));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::string shell_words(const std::vector<std::string>& plain) {
  const auto is_plain = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
           std::string_view("_-./=:,+@%").find(c) != std::string_view::npos;
  };
  std::vector<std::string> words;
  for (const std::string& word : plain) {
    std::string quoted = "'";
    for (const char c : word) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
    words.push_back(!word.empty() && std::ranges::all_of(word, is_plain) ? word : quoted + "'");
  }
  return fmt::format("{}", fmt::join(words, " "));
}

}  // namespace

std::string describe(const Location& location, const Recording& recording) {
  if (!location.has_line()) return fmt::format("in {}", shorten(location.function));
  return fmt::format("{}:{}", relative_path(location.file, recording), location.line);
}

std::string describe_window(const Recording& recording) {
  if (recording.time_before_window == 0) return "";
  return fmt::format("{}, from {} into the job",
                     format_time(static_cast<double>(recording.duration)),
                     format_time(static_cast<double>(recording.time_before_window)));
}

std::string describe(const GpuSummary& gpu) {
  if (!gpu.copy_ceiling || gpu.peak_bandwidth <= 0)
    return fmt::format("{}, peak {}", gpu.name, format_bandwidth(gpu.peak_bandwidth));
  return fmt::format(
      "{}{}, copies at {} ({} of its {} peak)", gpu.name,
      gpu.capped_clock_khz == 0 ? "" : fmt::format(" held at {} MHz", gpu.capped_clock_khz / 1000),
      format_bandwidth(*gpu.copy_ceiling), format_percent(*gpu.copy_ceiling / gpu.peak_bandwidth),
      format_bandwidth(gpu.peak_bandwidth));
}

std::string describe(const TimeBreakdown& time) {
  std::vector<std::string> parts;
  for (const auto& [name, part] : {std::pair("kernels", time.kernels),
                                   {"copies", time.copies},
                                   {"allocation", time.allocation},
                                   {"idle", time.idle},
                                   {"start-up", time.start_up}}) {
    if (part > 0) parts.push_back(fmt::format("{} {}", name, format_time(part)));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::string describe(const Gain& gain) {
  constexpr double kRoundsToNothing = 1.005;
  if (gain.factor() < kRoundsToNothing) return "none at this size";
  return fmt::format("about {} ({} -> {})", format_factor(gain.factor()), format_time(gain.before),
                     format_time(gain.after));
}

std::string describe_gain(const Finding& finding) {
  constexpr double kSameGain = 1.1;
  const Gain& gain = finding.gain.value();
  if (!finding.step_gain || gain.factor() < kSameGain * finding.step_gain->factor())
    return describe(gain);
  return fmt::format("{}; {} for the whole step", describe(gain),
                     format_factor(finding.step_gain->factor()));
}

std::string describe(const Gap& gap) {
  return gap.cost.empty() ? gap.what : gap.what + "; so " + gap.cost;
}

const char* level_of(const Finding& finding) {
  return finding.is_ignored ? "ignored" : name_of(finding.severity);
}

std::string title_of(const Finding& finding) {
  return finding.is_certain ? finding.title : finding.title + " (likely)";
}

std::string summarize(const Diagnosis& diagnosis) {
  std::vector<std::string> parts;
  for (const Severity severity : {Severity::kError, Severity::kWarning, Severity::kNote}) {
    const auto count = std::ranges::count_if(diagnosis.findings, [&](const Finding& f) {
      return f.severity == severity && !f.is_ignored;
    });
    if (count > 0) parts.push_back(format_count(count, name_of(severity)));
  }
  if (const auto ignored = std::ranges::count_if(diagnosis.findings, &Finding::is_ignored);
      ignored > 0) {
    parts.push_back(fmt::format("{} ignored", ignored));
  }
  if (diagnosis.recording.is_cut_short())
    parts.push_back("the program " + describe_ending(diagnosis.recording));
  if (standing_of(diagnosis) == Standing::kOpen) {
    if (parts.empty()) parts.emplace_back("no findings");
    const bool doubts_a_number =
        !std::ranges::all_of(diagnosis.numbers, &CheckedNumber::is_correct);
    parts.push_back(fmt::format(
        "{} {}", diagnosis.findings.empty() ? "but" : "and",
        doubts_a_number ? "a printed number is in doubt" : "there may be more to gain"));
  }
  if (!parts.empty()) return fmt::format("{}", fmt::join(parts, ", "));
  return is_otherwise_clean(diagnosis) ? "no problems found"
                                       : "no findings in what could be checked";
}

bool is_otherwise_clean(const Diagnosis& diagnosis) {
  return !diagnosis.recording.is_cut_short() && diagnosis.gaps.empty() &&
         standing_of(diagnosis) == Standing::kClean;
}

std::string command_line(const Recording& recording) { return shell_words(recording.command); }

std::vector<std::string> check_commands(const Finding& finding, const Recording& recording) {
  const bool needs_no_edit =
      finding.verification && finding.verification->result == Verification::Result::kMeasured;
  if (!finding.file_to_edit || !finding.kernel || needs_no_edit || recording.command.empty())
    return {};
  std::string pattern;
  std::string file;
  for (const char c : bare_name(*finding.kernel)) {
    if (std::string_view(R"(\^$.|?*+()[{)").find(c) != std::string_view::npos) pattern += '\\';
    pattern += c;
    file += std::isalnum(static_cast<unsigned char>(c)) != 0 ? c : '_';
  }
  file += ".snapshot";
  std::vector<std::string> save = {"bwprobe", "snapshot", "--kernel", '^' + pattern + '$'};
  if (!finding.range.empty()) save.push_back("--range=" + finding.range);
  save.insert(save.end(), {"-o", file});
  const bool is_source = recording.command[0].ends_with(".cu");
  if (is_source) save.push_back(recording.command[0]);
  if (!is_source || recording.command.size() > 1) save.emplace_back("--");
  save.insert(save.end(), recording.command.begin() + (is_source ? 1 : 0), recording.command.end());
  // A header cannot be compiled alone.
  const std::string& source = *finding.file_to_edit;
  const std::string replay = shell_words(
      {"bwprobe", "replay", finding.snapshot.empty() ? file : finding.snapshot, "--with",
       source.ends_with(".cu") || source.ends_with(".py") ? relative_path(source, recording)
                                                          : "EDITED.cu"});
  return finding.snapshot.empty() ? std::vector{shell_words(save), replay} : std::vector{replay};
}

std::vector<std::string> draw(const WarpPicture& picture) {
  std::vector<std::string> lines;
  for (std::size_t i = 0; i < std::min<std::size_t>(picture.lanes.size(), 3); ++i) {
    const auto& [lane, offset] = picture.lanes[i];
    std::string sector(kSectorBytes, '.');
    std::fill_n(sector.begin() + static_cast<std::ptrdiff_t>(offset % kSectorBytes),
                std::min<std::uint64_t>(picture.width, kSectorBytes - offset % kSectorBytes), '#');
    lines.push_back(fmt::format("thread {:<2} {}  at byte {}", lane, sector, offset));
  }
  lines.push_back(fmt::format("{} of every {} bytes that this request moves are used",
                              format_number(picture.used_bytes_per_sector), kSectorBytes));
  return lines;
}

std::vector<const CheckedNumber*> shown_numbers(const Diagnosis& diagnosis, std::size_t most) {
  // The false ones get the room first; the order stays as printed.
  std::size_t room_for_false = std::min<std::size_t>(
      std::ranges::count(diagnosis.numbers, false, &CheckedNumber::is_correct),
      std::max(most, kMostFalseNumbers));
  std::size_t room_for_correct = most - std::min(room_for_false, most);
  std::vector<const CheckedNumber*> shown;
  for (const CheckedNumber& number : diagnosis.numbers) {
    std::size_t& room = number.is_correct ? room_for_correct : room_for_false;
    if (room == 0) continue;
    --room;
    shown.push_back(&number);
  }
  return shown;
}

Table number_table(const Diagnosis& diagnosis, std::size_t most) {
  Table table{{{"output", false}, {"printed"}, {"true"}, {"holds", false}, {"verdict", false}}};
  for (const CheckedNumber* number : shown_numbers(diagnosis, most)) {
    const auto format = number->is_bandwidth ? format_bandwidth : format_time;
    table.rows.push_back({excerpt(*number), format(number->printed_value), true_value_of(*number),
                          contents_of(*number), verdict_on(*number)});
  }
  if (!table.rows.empty()) table.drop_empty_columns();
  if (table.rows.size() < diagnosis.numbers.size()) {
    table.footnote = fmt::format("{} more are in the JSON report.",
                                 diagnosis.numbers.size() - table.rows.size());
  }
  return table;
}

}  // namespace bwprobe::reports
