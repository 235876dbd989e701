#include "cli/verifier.h"

#include <fmt/format.h>

#include "analyzers/replay/compare_replay.h"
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
    std::ranges::move(launches_to_verify(analysis, selection), std::back_inserter(subjects_));
  std::set<LaunchKey> launches;
  for (const LaunchToVerify& subject : subjects_) {
    if (subject.launch.obstacle.empty()) launches.insert(subject.launch.key);
  }
  if (subjects_.empty())
    Progress(!options_.quiet).say("nothing to verify: no finding is about a launch's shape");
  recorder.save_launches(plan_replays(analysis, launches));
}

Verification Verifier::verify(const LaunchToVerify& subject) const try {
  if (!subject.launch.obstacle.empty()) throw RecordingError(subject.launch.obstacle);
  Recorder::Saved parts = recorder_.saved(subject.launch.key);
  const Snapshot saved{std::move(parts.launch), subject.launch.program};
  Progress(!options_.quiet)
      .say(reports::printable(fmt::format("replaying {} in other shapes", subject.launch.name)));
  ReplayJob job = job_for(folder_.path() / "snapshot", saved);
  OutputFile file(job.snapshot);
  write_snapshot(saved, parts.contents, file);
  file.commit();

  const RecordOptions timed{.views = {View::kTimeline}, .show_progress = false};
  std::vector<Trial> trials;
  for (const LaunchShape& shape : shapes_to_try(subject, saved.launch)) {
    job.shape = shape;
    EditRun replayed = run_edit(job, saved.program, timed);
    Trial& trial = trials.emplace_back(Trial{shape, replayed.outcome});
    if (trial.outcome.failure == ReplayOutcome::Failure::kCannotReplay) break;
    if (trial.outcome.failure == ReplayOutcome::Failure::kNone)
      trial.gain =
          compare_replay(std::move(replayed.capture), saved, job, trial.outcome).replay->gain;
  }
  return judge_trials(saved.launch, trials);
} catch (const Interrupted&) {
  throw;
} catch (const std::runtime_error& error) {
  // The diagnosis stands without it.
  return {Verification::Result::kNotTried,
          fmt::format("the launch cannot be replayed: {}.", error.what())};
}

void Verifier::add_results(Diagnosis& diagnosis) const {
  for (Finding& finding : diagnosis.findings) {
    const auto subject = std::ranges::find_if(subjects_, [&](const LaunchToVerify& one) {
      return key_of(one.finding) == key_of(finding) && one.finding.range == finding.range;
    });
    if (subject != subjects_.end()) finding.verification = verify(*subject);
  }
}

}  // namespace bwprobe::cli
