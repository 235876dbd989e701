#include "cli/verifier.h"

#include <fmt/format.h>

#include "analyzers/replay/compare_replay.h"
#include "analyzers/replay/output_check.h"
#include "analyzers/replay/plans.h"
#include "capture/snapshot_file.h"
#include "cli/edit_run.h"
#include "probe/launcher/child.h"
#include "probe/launcher/progress.h"
#include "reports/layout.h"

namespace bwprobe::cli {

Verifier::Verifier(const Options& options, Recorder& recorder,
                   const std::vector<Selection>& selections)
    : options_(options), recorder_(recorder) {
  const Analysis analysis(recorder.capture());
  for (const Selection& selection : selections)
    std::ranges::move(launches_of_findings(analysis, selection, may_need_no_edit),
                      std::back_inserter(subjects_));
  std::set<LaunchKey> launches;
  for (const LaunchOfFinding& subject : subjects_) {
    if (subject.launch.obstacle.empty()) launches.insert(subject.launch.key);
  }
  if (subjects_.empty())
    Progress(!options_.quiet).say("nothing to verify: no finding is about a launch's shape");
  recorder.save_launches(plan_replays(analysis, launches));
}

Verification Verifier::verify(const LaunchOfFinding& subject) const try {
  if (!subject.launch.obstacle.empty()) throw RecordingError(subject.launch.obstacle);
  Recorder::Saved parts = recorder_.saved(subject.launch.key);
  const Snapshot saved{std::move(parts.launch), subject.launch.program};
  Progress(!options_.quiet)
      .say(reports::printable(fmt::format("replaying {} in other shapes", subject.launch.name)));
  const ReplayJob job = job_for(folder_.path() / "snapshot", saved);
  OutputFile file(job.snapshot);
  write_snapshot(saved, parts.contents, file);
  file.commit();

  std::vector<Trial> trials;
  for (const LaunchShape& shape : shapes_to_try(subject, saved.launch))
    trials.emplace_back().candidate.shape = shape;
  const ReplayOutcome outcome = check_edits(job, trials);
  const Capture capture = time_edits(
      job, trials, [](const Trial& trial) { return is_right_but_for_rounding(trial.check); },
      saved.program, {.views = {View::kTimeline}, .show_progress = false});
  rank(trials, outcome, Analysis(capture), saved.program);
  return judge_trials(saved.launch, outcome, trials);
} catch (const CannotReplay& error) {
  return {Verification::Result::kNotTried,
          fmt::format("the launch cannot be replayed: {}.", error.reason)};
} catch (const Interrupted&) {
  throw;
} catch (const std::runtime_error& error) {
  // The diagnosis stands without it.
  return {Verification::Result::kNotTried,
          fmt::format("the launch cannot be replayed: {}.", error.what())};
}

void Verifier::add_results(Diagnosis& diagnosis) const {
  for (Finding& finding : diagnosis.findings) {
    const auto subject = std::ranges::find_if(
        subjects_, [&](const LaunchOfFinding& one) { return one.is_about(finding); });
    if (subject != subjects_.end()) finding.verification = verify(*subject);
  }
}

}  // namespace bwprobe::cli
