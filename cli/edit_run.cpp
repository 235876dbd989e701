#include "cli/edit_run.h"

#include "analyzers/replay/compare_replay.h"
#include "capture/files.h"
#include "cli/recording.h"
#include "probe/launcher/child.h"
#include "probe/launcher/toolkit.h"

namespace bwprobe::cli {

EditRun run_edit(const ReplayJob& job, const PlaceInProgram& program, RecordOptions options) {
  const Installation installation = Installation::of_this_program();
  const TempDirectory folder;
  const std::filesystem::path outcome = folder.path() / "outcome";
  options.command = {installation.edit_runner(), folder.path() / "job", outcome};
  if (const auto why = why_no_gpu(false)) throw RecordingError(*why);
  write_file(options.command[1], encoding::packed(job));
  options.input = options.output = -1;

  EditRun run;
  std::string ending;
  std::exception_ptr unrecorded;
  if (job.rounds == 0) {
    std::string output;
    const ChildResult result = run_tool(options.command, output, output);
    ending = describe_ending({.ending = result.ending, .status = result.status});
  } else {
    try {
      Recorder recorder(installation, options);
      if (!recorder.capture().recording.failed())
        add_views(recorder, timed_launches(Analysis(recorder.capture()), program));
      run.capture = recorder.finish();
      ending = describe_ending(run.capture.recording);
    } catch (const RecordingError&) {
      unrecorded = std::current_exception();
    }
  }
  if (run.capture.recording.ending == Ending::kInterrupted) throw Interrupted();
  if (exists(outcome)) run.outcome = encoding::unpacked<ReplayOutcome>(read_file(outcome));
  // Its own reason says more than that it left nothing to record.
  if (run.outcome.failure != ReplayOutcome::Failure::kNone) return {run.outcome};
  if (unrecorded) std::rethrow_exception(unrecorded);
  if (!exists(outcome)) throw RecordingError("the replay " + ending);
  return run;
}

}  // namespace bwprobe::cli
