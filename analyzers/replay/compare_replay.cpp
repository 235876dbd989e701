#include "analyzers/replay/compare_replay.h"

#include <fmt/format.h>

#include "analyzers/compare/compare.h"
#include "analyzers/compare/slowdown.h"
#include "analyzers/replay/output_check.h"
#include "capture/error.h"
#include "text/names.h"
#include "text/units.h"

namespace bwprobe {
namespace {

// Times that are closer than this share, and a launch's ramp, do not tell two states apart.
constexpr double kSameTime = 0.02;
constexpr double kOtherTime = 0.1;

Selection launches_in(const char* state, const char* kernel) {
  // With a test of names, the host's work is not judged: it is ours.
  return {fmt::format("{}/{}", state, kernel), [](const std::string&) { return true; }};
}

// The launches are the program's, not those of the one that runs the edit.
void pass_for_program(Capture& capture, const PlaceInProgram& program) {
  capture.recording.command = program.command;
  Site site{.library = program.library};
  if (program.line != Location{}) site.frames = {program.line};
  for (Process& process : capture.processes) std::ranges::fill(process.sites, site);
}

Diagnosis diagnose_side(Capture capture, Selection selection, bool is_debug_build,
                        const std::vector<Accepted>& accepted) {
  // These are known by name, which both kernels may have.
  if (!is_debug_build) capture.processes.at(0).debug_functions.clear();
  selection.accepted = accepted;
  selection.is_users = false;
  Diagnosis diagnosis = Analysis(capture).diagnose(selection);
  if (diagnosis.kernels.empty()) throw RecordingError("the replay's launches were not recorded");
  for (KernelRow& row : diagnosis.kernels) row.range.clear();
  for (Finding& finding : diagnosis.findings) {
    finding.range.clear();
    finding.file_to_edit.reset();
  }
  diagnosis.work = {};
  return diagnosis;
}

// The file on disk is now the edited one, so its lines are not the original's.
void forget_quotes(Diagnosis& diagnosis) {
  for (Finding& finding : diagnosis.findings) {
    if (finding.location) finding.location->text.clear();
  }
  for (KernelRow& row : diagnosis.kernels) {
    if (row.location) row.location->text.clear();
    for (LineCost& line : row.source.lines) line.location.text.clear();
    for (AccountRow& cost : row.account.rows) {
      if (cost.location) cost.location->text.clear();
    }
  }
}

std::string label_of(const std::string& code, const LaunchShape& shape, const KernelRow& row) {
  return fmt::format(
      "{} in {}, as {}{}", row.name, code, format_launch(shape.grid, shape.block),
      shape.shared_bytes == 0 ? "" : " with " + format_bytes(shape.shared_bytes) + " shared");
}

std::string describe_pace(const Gain& gain, Trend trend) {
  const std::string times =
      fmt::format("({} -> {})", format_time(gain.before), format_time(gain.after));
  if (trend == Trend::kFaster) return format_factor(gain.factor()) + " faster " + times;
  if (trend == Trend::kSlower) return format_factor(1 / gain.factor()) + " slower " + times;
  return "as fast, within the noise " + times;
}

void add_meaning_for_program(ReplayVerdict& verdict, const PlaceInProgram& program) {
  const double saved = verdict.time_in_program * (1 - 1 / verdict.gain.factor());
  const auto step = static_cast<double>(program.step_time);
  const double left = step - saved * static_cast<double>(program.launches_in_step);
  if (program.launches_in_step > 0 && left > 0) {
    verdict.step_gain = {step, left, Gain::Of::kStep};
    verdict.details.push_back(fmt::format(
        "The program's step has {} like this, and would go from {} to about {}.",
        format_count(program.launches_in_step, "launch"), format_time(step), format_time(left)));
  } else {
    verdict.details.push_back(fmt::format(
        "The program's {} like this would take {} {}.", format_count(program.launches, "launch"),
        format_time(std::abs(saved) * static_cast<double>(program.launches)),
        saved > 0 ? "less" : "more"));
  }
}

}  // namespace

ReplayJob job_for(const std::string& path, const Snapshot& snapshot) {
  constexpr Time kTimeOfRounds = kSecond / 50;
  constexpr Time kLeastLimit = 10 * kSecond;
  constexpr Time kLongestLaunch = 3600 * kSecond;
  constexpr int kMostSlowdown = 100;
  const Time time = std::min(snapshot.program.time, kLongestLaunch);
  return {.snapshot = path,
          .shape = snapshot.launch.shape,
          .rounds = static_cast<std::uint32_t>(std::clamp<Time>(kTimeOfRounds / time, 3, 10)),
          .limit = std::max(kLeastLimit, kMostSlowdown * time)};
}

std::vector<Selection> timed_launches(const Analysis& analysis, const PlaceInProgram& program) {
  const auto wanted = static_cast<double>(program.time);
  const auto miss = [&](const char* state) {
    const Selection original = launches_in(state, kOriginalRange);
    const Scope scope = analysis.scope_of(original);
    return scope.kernels.empty() ? wanted : std::abs(scope.kernels[0]->time - wanted);
  };
  const char* state =
      miss(kColdRange) + kSameTime * wanted < miss(kWarmRange) ? kColdRange : kWarmRange;
  return {launches_in(state, kOriginalRange), launches_in(state, kEditedRange)};
}

Comparison compare_replay(Capture capture, const Snapshot& snapshot, const ReplayJob& job,
                          const ReplayOutcome& outcome, const std::vector<Accepted>& accepted) {
  pass_for_program(capture, snapshot.program);
  const bool is_edited = job.changes(snapshot.launch);
  const std::vector<Selection> selections = timed_launches(Analysis(capture), snapshot.program);
  Diagnosis original =
      diagnose_side(capture, selections[0], outcome.original_is_debug_build, accepted);
  Diagnosis edited = is_edited ? diagnose_side(std::move(capture), selections[1],
                                               outcome.edited_is_debug_build, accepted)
                               : original;
  if (!job.code.empty()) forget_quotes(original);
  const KernelRow was = original.kernels[0];
  const KernelRow is = edited.kernels[0];
  const std::string saved = base_name(job.snapshot);
  Comparison comparison = compare(
      {label_of(saved, snapshot.launch.shape, was), std::move(original)},
      {label_of(job.code.empty() ? saved : job.code_label, job.shape, is), std::move(edited)}, {},
      accepted);
  comparison.time.clear();
  // Its verdict has the times.
  std::erase_if(comparison.findings,
                [](const FindingChange& change) { return change.finding.id == kSlower; });

  ReplayVerdict& verdict = comparison.replay.emplace(
      ReplayVerdict{outcome.edited.count == 0,
                    {was.time, is.time, Gain::Of::kLaunch},
                    explain_output(outcome, job.tolerance, snapshot.launch),
                    outcome,
                    job.tolerance.type,
                    selections[0].range.starts_with(kColdRange),
                    static_cast<double>(snapshot.program.time)});
  // They ran in turns, so only their own spread is noise.
  const Trend trend = comparison.kernels[0].trend = trend_of(
      was.time, is.time, (kSameTime + was.spread + is.spread) * std::min(was.time, is.time));
  comparison.headline = fmt::format("{}. {}.", describe_output(outcome, job.tolerance),
                                    is_edited ? "The edit is " + describe_pace(verdict.gain, trend)
                                              : "The launch takes " + format_time(was.time));
  verdict.details.push_back(fmt::format(
      "{} {} times{}, with L2 {}; the spread is {}. In the program it took {}.",
      is_edited ? "Each ran" : "It ran", was.launches, is_edited ? ", in turns" : "",
      verdict.is_cold ? "flushed" : "warm",
      format_percent(was.spread) + (is_edited ? " and " + format_percent(is.spread) : ""),
      format_time(verdict.time_in_program)));
  if (verdict.has_same_output && has_moved(trend))
    add_meaning_for_program(verdict, snapshot.program);

  if (std::abs(was.time - verdict.time_in_program) > kOtherTime * was.time + kRampNs) {
    comparison.warnings.emplace_back(
        "The original takes another time here than in the program, so the gain there may differ "
        "too. The GPU, its load or the state of L2 may not be the same.");
  }
  if (snapshot.launch.has_unseen_accesses && is_edited && verdict.has_same_output) {
    comparison.warnings.emplace_back(
        "The kernel uses tensor maps, whose stores cannot be seen. An edit that leaves a value "
        "unwritten passes if the buffer already held that value.");
  }
  return comparison;
}

}  // namespace bwprobe
