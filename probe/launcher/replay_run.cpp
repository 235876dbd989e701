#include "probe/launcher/replay_run.h"

#include "capture/encoding.h"
#include "capture/files.h"
#include "probe/launcher/child.h"
#include "probe/launcher/temp_directory.h"
#include "probe/launcher/toolkit.h"

namespace bwprobe {

SavedLaunch load_saved_launch(const std::filesystem::path& launch_folder, std::size_t target) {
  const std::filesystem::path file = launch_folder / launch_file(target);
  if (exists(file)) return encoding::unpacked<SavedLaunch>(read_file(file));
  const std::filesystem::path reason = launch_folder / kWhyNotSavedFile;
  throw RecordingError(exists(reason) ? read_file(reason) : "recording was interrupted");
}

Replayed run_replay(const Installation& installation, const ReplayJob& job, RecordOptions options) {
  const TempDirectory folder;
  const std::filesystem::path outcome = folder.path() / "outcome";
  options.command = {installation.replayer(), folder.path() / "job", outcome};
  if (const auto why = why_no_gpu(false)) throw RecordingError(*why);
  write_file(options.command[1], encoding::packed(job));
  options.input = options.output = -1;
  options.pick_launches = [pick = options.pick_launches](const Capture& capture, View view) {
    return capture.recording.failed() ? PickedLaunches() : pick(capture, view);
  };

  Replayed replayed;
  std::string ending;
  std::exception_ptr unrecorded;
  if (job.rounds == 0) {
    std::string output;
    const ChildResult result = run_tool(options.command, output, output);
    ending = describe_ending({.ending = result.ending, .status = result.status});
  } else {
    try {
      replayed.capture = record(installation, options);
      ending = describe_ending(replayed.capture.recording);
    } catch (const RecordingError&) {
      unrecorded = std::current_exception();
    }
  }
  if (replayed.capture.recording.ending == Ending::kInterrupted) throw Interrupted();
  if (exists(outcome)) replayed.outcome = encoding::unpacked<ReplayOutcome>(read_file(outcome));
  // The replayer's own reason says more than that it left nothing to record.
  if (replayed.outcome.failure != ReplayOutcome::Failure::kNone) return {replayed.outcome};
  if (unrecorded) std::rethrow_exception(unrecorded);
  if (!exists(outcome)) throw RecordingError("the replay " + ending);
  return replayed;
}

}  // namespace bwprobe
