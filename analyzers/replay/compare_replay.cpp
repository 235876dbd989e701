#include "analyzers/replay/compare_replay.h"

#include <fmt/format.h>

#include "analyzers/compare/compare.h"
#include "analyzers/replay/buffers.h"
#include "analyzers/replay/output_check.h"
#include "capture/error.h"
#include "text/names.h"
#include "text/units.h"

namespace bwprobe {
namespace {

// Times that are closer than this share, and a launch's ramp, do not tell two states apart.
constexpr double kSameTime = 0.02;
constexpr double kOtherTime = 0.1;
constexpr const char* kNotRecorded = "the replay's launches were not recorded";

Selection launches_in(const char* state, const std::string& kernel) {
  // With a test of names, the host's work is not judged: it is ours.
  return {fmt::format("{}/{}", state, kernel), [](const std::string&) { return true; }};
}

// Infinite if they were not recorded.
double time_of(const Analysis& analysis, const Selection& launches) {
  const Scope scope = analysis.scope_of(launches);
  return scope.kernels.empty() ? INFINITY : scope.kernels[0]->time;
}

const char* state_like_program(const Analysis& analysis, const PlaceInProgram& program) {
  const auto wanted = static_cast<double>(program.time);
  const auto miss = [&](const char* state) {
    return std::abs(time_of(analysis, launches_in(state, kOriginalRange)) - wanted);
  };
  return miss(kColdRange) + kSameTime * wanted < miss(kWarmRange) ? kColdRange : kWarmRange;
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
  if (diagnosis.kernels.empty()) throw RecordingError(kNotRecorded);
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

// `pace` is the best one's, or empty if there is no edit.
std::string headline_for(const std::vector<Trial>& trials, const std::string& pace) {
  const Trial& best = trials[0];
  if (pace.empty())
    return fmt::format("{}. The launch takes {}.", best.summary,
                       format_time(best.gain.value_or(Gain{}).before));
  if (trials.size() == 1)
    return fmt::format("{}. {} is {}.", best.summary,
                       best.summary.starts_with("The edit") ? "It" : "The edit", pace);
  const auto right = std::ranges::count(trials, Sameness::kSame, &Trial::sameness);
  if (right == 0)
    return fmt::format("None of {} candidates is shown to be right. Of {}: {}.", trials.size(),
                       best.label, best.summary);
  return fmt::format("{} of {} candidates {} the same output. The best is {}: {}.", right,
                     trials.size(), right == 1 ? "has" : "have", best.label, pace);
}

void add_meaning_for_program(ReplayVerdict& verdict, const Gain& gain,
                             const PlaceInProgram& program) {
  const double saved = verdict.time_in_program * (1 - 1 / gain.factor());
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
          .limit = std::max(kLeastLimit, kMostSlowdown * time),
          .buffers = buffers_of(snapshot.launch),
          .other_scalars = other_scalars_of(snapshot.launch),
          .rounds = static_cast<std::uint32_t>(std::clamp<Time>(kTimeOfRounds / time, 3, 10))};
}

std::vector<Selection> timed_launches(const Analysis& analysis, const PlaceInProgram& program,
                                      std::size_t candidates) {
  const char* state = state_like_program(analysis, program);
  std::vector<Selection> selections = {launches_in(state, kOriginalRange)};
  std::multimap<double, Selection> by_time;
  for (std::size_t i = 0; i < candidates; ++i) {
    const Selection launches = launches_in(state, range_of_candidate(i));
    by_time.emplace(time_of(analysis, launches), launches);
  }
  if (!by_time.empty()) selections.push_back(by_time.begin()->second);
  return selections;
}

void rank(std::vector<Trial>& trials, const ReplayOutcome& outcome, const Analysis& analysis,
          const PlaceInProgram& program) {
  const char* state = state_like_program(analysis, program);
  const double original = time_of(analysis, launches_in(state, kOriginalRange));
  for (Trial& trial : trials) {
    trial.sameness = sameness_of(trial.check, outcome);
    trial.summary = describe_output(trial.check, outcome);
    if (!trial.timed_as) continue;
    const Selection launches = launches_in(state, range_of_candidate(*trial.timed_as));
    const Scope scope = analysis.scope_of(launches);
    if (scope.kernels.empty() || std::isinf(original)) throw RecordingError(kNotRecorded);
    trial.gain = {original, scope.kernels[0]->time, Gain::Of::kLaunch};
    trial.spread = scope.kernels[0]->group->spread;
    trial.registers = scope.kernels[0]->shape().registers;
  }
  std::ranges::stable_sort(trials, {}, [](const Trial& trial) {
    return std::pair(trial.sameness, trial.gain ? trial.gain->after : INFINITY);
  });
}

Comparison compare_replay(Capture capture, const Snapshot& snapshot, const ReplayJob& job,
                          const ReplayOutcome& outcome, std::vector<Trial> trials,
                          const std::vector<Accepted>& accepted) {
  pass_for_program(capture, snapshot.program);
  const bool is_edited = !trials.empty();
  // Of the original alone, nothing is claimed that would need a proof.
  const ReplayOutcome judged = is_edited ? outcome : ReplayOutcome{.original = outcome.original};
  if (!is_edited) {
    trials.emplace_back().check = outcome.original;
    trials[0].candidate.shape = snapshot.launch.shape;
  }
  const char* state = [&] {
    const Analysis analysis(capture);
    rank(trials, judged, analysis, snapshot.program);
    return state_like_program(analysis, snapshot.program);
  }();
  Trial& best = trials[0];
  Diagnosis original = diagnose_side(capture, launches_in(state, kOriginalRange),
                                     outcome.original.is_debug_build, accepted);
  Diagnosis edited = best.timed_as
                         ? diagnose_side(std::move(capture),
                                         launches_in(state, range_of_candidate(*best.timed_as)),
                                         best.check.is_debug_build, accepted)
                         : original;
  if (!best.candidate.code.empty()) forget_quotes(original);
  const KernelRow was = original.kernels[0];
  const KernelRow is = edited.kernels[0];
  const Gain gain = best.gain.emplace(Gain{was.time, is.time, Gain::Of::kLaunch});
  const std::string saved = base_name(job.snapshot);
  Comparison comparison =
      compare({label_of(saved, snapshot.launch.shape, was), std::move(original)},
              {label_of(best.candidate.code.empty() ? saved : best.candidate.code_label,
                        best.candidate.shape, is),
               std::move(edited)},
              {}, accepted);
  comparison.time.clear();
  // They ran in turns, so only their own spread is noise.
  const Trend trend = comparison.kernels[0].trend = trend_of(
      was.time, is.time, (kSameTime + was.spread + is.spread) * std::min(was.time, is.time));
  comparison.headline = headline_for(trials, is_edited ? describe_pace(gain, trend) : "");

  const auto verdict = std::make_shared<ReplayVerdict>(
      ReplayVerdict{.details = explain_output(best.check, judged, job.buffers),
                    .original = outcome.original,
                    .buffers = job.buffers,
                    .is_cold = std::string_view(state) == kColdRange,
                    .time_in_program = static_cast<double>(snapshot.program.time)});
  comparison.replay = verdict;
  if (is_edited && best.sameness == Sameness::kSame) {
    verdict->details.push_back(
        fmt::format("Its accesses were checked on the saved data, and its values on that and on {} "
                    "of other data.",
                    format_count(best.check.data.size() - 1, "kind")));
  }
  verdict->trials = std::move(trials);
  verdict->details.push_back(fmt::format(
      "{} {} times{}, with L2 {}; the spread is {}. In the program it took {}.",
      is_edited ? "Each ran" : "It ran", was.launches, is_edited ? ", in turns" : "",
      verdict->is_cold ? "flushed" : "warm",
      format_percent(was.spread) + (is_edited ? " and " + format_percent(is.spread) : ""),
      format_time(verdict->time_in_program)));
  if (verdict->has_same_output() && has_moved(trend))
    add_meaning_for_program(*verdict, gain, snapshot.program);
  if (std::abs(was.time - verdict->time_in_program) > kOtherTime * was.time + kRampNs) {
    comparison.warnings.emplace_back(
        "The original takes another time here than in the program, so the gain there may differ "
        "too. The GPU, its load or the state of L2 may not be the same.");
  }
  return comparison;
}

}  // namespace bwprobe
