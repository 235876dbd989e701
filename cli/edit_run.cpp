#include "cli/edit_run.h"

#include <fmt/format.h>

#include "analyzers/replay/compare_replay.h"
#include "capture/files.h"
#include "cli/recording.h"
#include "probe/launcher/child.h"
#include "probe/launcher/toolkit.h"

namespace bwprobe::cli {
namespace {

// The files through which one process gets its job and gives its outcome.
class Exchange {
 public:
  explicit Exchange(const ReplayJob& job) {
    if (const auto why = why_no_gpu(false)) throw RecordingError(*why);
    write_file(folder_.path() / "job", encoding::packed(job));
  }

  [[nodiscard]] std::vector<std::string> command(const std::string& program) const {
    return {program, folder_.path() / "job", folder_.path() / "outcome"};
  }

  // Empty if it left none. Throws if that says that nothing can be replayed.
  [[nodiscard]] std::optional<ReplayOutcome> outcome() const {
    if (!exists(folder_.path() / "outcome")) return std::nullopt;
    auto outcome = encoding::unpacked<ReplayOutcome>(read_file(folder_.path() / "outcome"));
    if (outcome.failure == ReplayFailure::kBadInput) throw InputError(outcome.message);
    if (outcome.failure == ReplayFailure::kEditFailed) throw EditFailed(outcome.message);
    if (outcome.failure == ReplayFailure::kCannotReplay) throw CannotReplay(outcome.message);
    return outcome;
  }

 private:
  TempDirectory folder_;
};

ReplayOutcome run_checker(const ReplayJob& job) {
  const Exchange exchange(job);
  const std::variant<Spawn, Loss> checker =
      Installation::of_this_program().replayer(Replayer::kChecks);
  if (const Loss* loss = std::get_if<Loss>(&checker))
    throw RecordingError(fmt::format("no edit can be checked: {}; {}", loss->what, loss->remedy));
  const auto& spawn = std::get<Spawn>(checker);
  std::string output;
  const ChildResult result =
      run_tool(exchange.command(spawn.command[0]), output, output, spawn.environment);
  if (std::optional<ReplayOutcome> outcome = exchange.outcome()) return std::move(*outcome);
  throw RecordingError("the replay " +
                       describe_ending({.ending = result.ending, .status = result.status}));
}

}  // namespace

ReplayOutcome check_edits(ReplayJob job, std::vector<Trial>& trials) {
  std::deque<Trial*> waiting;
  for (Trial& trial : trials) {
    if (trial.check.failure == ReplayFailure::kNone) waiting.push_back(&trial);
  }
  // A kernel that faults or hangs ends its process, and another takes up the rest.
  while (true) {
    job.candidates.clear();
    for (const Trial* trial : waiting) job.candidates.push_back(trial->candidate);
    ReplayOutcome outcome = run_checker(job);
    if (outcome.failure == ReplayFailure::kOtherDataFailed) {
      job.variety = job.variety == Variety::kAll ? Variety::kPlainFloats : Variety::kNone;
      continue;
    }
    for (Check& check : std::exchange(outcome.candidates, {})) {
      waiting.front()->check = std::move(check);
      waiting.pop_front();
    }
    if (waiting.empty()) return outcome;
  }
}

Capture time_edits(ReplayJob job, std::vector<Trial>& trials,
                   const std::function<bool(const Trial&)>& is_wanted,
                   const PlaceInProgram& program, RecordOptions options) {
  for (Trial& trial : trials) {
    if (!is_wanted(trial)) continue;
    trial.timed_as = job.candidates.size();
    job.candidates.push_back(trial.candidate);
    job.restores_all |= trial.check.stray.bytes > 0;
  }
  const Installation installation = Installation::of_this_program();
  const Exchange exchange(job);
  options.command = exchange.command(installation.edit_runner());
  options.input = options.output = -1;
  Capture capture;
  try {
    Recorder recorder(installation, options);
    if (!recorder.capture().recording.failed())
      add_views(recorder,
                timed_launches(Analysis(recorder.capture()), program, job.candidates.size()));
    capture = recorder.finish();
  } catch (const RecordingError&) {
    // Its own reason says more than that it left nothing to record.
    static_cast<void>(exchange.outcome());
    throw;
  }
  if (capture.recording.ending == Ending::kInterrupted) throw Interrupted();
  if (!exchange.outcome()) throw RecordingError("the replay " + describe_ending(capture.recording));
  return capture;
}

}  // namespace bwprobe::cli
