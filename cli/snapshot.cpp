#include <fmt/format.h>

#include "analyzers/replay/compare_replay.h"
#include "analyzers/replay/launch_to_save.h"
#include "analyzers/replay/plans.h"
#include "capture/error.h"
#include "capture/snapshot_file.h"
#include "cli/commands.h"
#include "cli/edit_run.h"
#include "cli/output.h"
#include "cli/recording.h"
#include "cli/selection.h"
#include "probe/launcher/child.h"
#include "probe/launcher/progress.h"
#include "reports/layout.h"
#include "text/names.h"
#include "text/units.h"

namespace bwprobe::cli {
namespace {

[[noreturn]] void refuse_launch(const LaunchToSave& launch, const std::string& reason) {
  throw RecordingError(fmt::format("{} cannot be saved for a replay: {}", launch.name, reason));
}

LaunchToSave save_launch(Recorder& recorder, const Options& options) {
  const Analysis analysis(recorder.capture());
  const Selection selection = selection_of(options);
  require_a_match(analysis, selection, options);
  const Scope scope = analysis.scope_of(selection);
  if (scope.kernels.empty()) throw RecordingError("no kernel ran, so there is no launch to save");
  LaunchToSave launch = launch_to_save(analysis, scope, *scope.kernels[0]);
  if (!launch.obstacle.empty()) refuse_launch(launch, launch.obstacle);
  recorder.save_launches(plan_replays(analysis, {launch.key}));
  return launch;
}

void write_with_progress(const Snapshot& saved, const std::filesystem::path& contents,
                         OutputFile& file, Progress& progress) {
  constexpr Time kSilence = kSecond;
  Time last_said = monotonic_now();
  write_snapshot(saved, contents, file, [&](double share) {
    if (monotonic_now() < last_said + kSilence) return;
    last_said = monotonic_now();
    progress.say(fmt::format("{:.0f}% is written", 100 * share));
  });
}

}  // namespace

int snapshot(const Options& options) {
  if (std::error_code ignored;
      std::filesystem::is_other(options.save, ignored) || options.save == "-")
    throw InputError(
        fmt::format("a snapshot must be a regular file, and {} is none", options.save));
  check_writable(options.save);
  // A bad --kernel is refused before the program runs.
  selection_of(options);
  const UsersProgram program(options);
  RecordOptions settings = record_options(options, program.command());
  settings.views = {View::kTimeline};
  settings.saves_launches = true;
  Recorder recorder(Installation::of_this_program(), settings);
  recorder.complete();
  LaunchToSave launch = save_launch(recorder, options);
  auto command = program.finish(recorder).recording.command;
  Recorder::Saved parts;
  try {
    parts = recorder.saved(launch.key);
  } catch (const RecordingError& error) {
    refuse_launch(launch, error.what());
  }

  launch.program.command = std::move(command);
  const Snapshot saved{std::move(parts.launch), launch.program};

  Progress progress(!options.quiet);
  const LaunchShape& shape = saved.launch.shape;
  progress.say(reports::printable(fmt::format(
      "saving {}{}, which took {}: {} of memory, before compression", launch.name,
      format_launch(shape.grid, shape.block), format_time(static_cast<double>(saved.program.time)),
      format_bytes(static_cast<double>(stored_bytes(saved.launch.regions))))));
  OutputFile file(options.save, OutputFile::Readers::kOnlyTheUser);
  write_with_progress(saved, parts.contents, file, progress);

  progress.say("checking that it replays");
  ReplayJob job = job_for(file.draft(), saved);
  job.rounds = 0;
  const ReplayOutcome outcome = run_edit(job, saved.program, {}).outcome;
  if (outcome.failure != ReplayOutcome::Failure::kNone) refuse_launch(launch, outcome.message);
  file.commit();
  if (outcome.original.varies)
    progress.say("its output differs from launch to launch, so a replay will need --tolerance");
  progress.say(reports::printable(
      fmt::format("saved {} ({}), which holds the program's data", options.save,
                  format_bytes(static_cast<double>(std::filesystem::file_size(options.save))))));
  return kDiagnosed;
}

}  // namespace bwprobe::cli
