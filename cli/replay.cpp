#include <fmt/format.h>

#include "analyzers/replay/compare_replay.h"
#include "capture/snapshot_file.h"
#include "cli/candidates.h"
#include "cli/commands.h"
#include "cli/comparison_output.h"
#include "cli/compile.h"
#include "cli/compile_edits.h"
#include "cli/edit_run.h"
#include "cli/output.h"
#include "cli/recording.h"
#include "cli/selection.h"
#include "probe/launcher/temp_directory.h"

namespace bwprobe::cli {
namespace {

bool has_run(const Trial& trial) { return trial.check.failure == ReplayFailure::kNone; }

void require_one_that_runs(const std::vector<Trial>& trials) {
  if (trials.empty() || std::ranges::any_of(trials, has_run)) return;
  const Trial& first = trials[0];
  const std::string message = trials.size() == 1
                                  ? first.check.message
                                  : fmt::format("none of {} candidates runs; of {}: {}",
                                                trials.size(), first.label, first.check.message);
  if (!first.compiler_output.empty()) throw CompileError(message, first.compiler_output);
  if (first.check.failure == ReplayFailure::kBadInput) throw InputError(message);
  throw EditFailed(message);
}

}  // namespace

int replay(const Options& options) {
  const std::string format = format_of(options);
  const Gate gate(options);
  if (options.operands.size() != 1)
    throw InputError("give one snapshot; each edited kernel goes after a --with of its own");
  check_writable(options.output);
  check_writable(options.save);
  const SnapshotReader file(options.operands[0]);
  const Snapshot& saved = file.snapshot();
  ReplayJob job = job_for(options.operands[0], saved);
  apply_standard(options, job);
  std::vector<Trial> trials = candidates_of(options, saved.launch);

  RecordOptions settings = record_options(options, {});
  // Here --timeout limits the kernel, not the run.
  job.limit = std::exchange(settings.timeout, std::nullopt).value_or(job.limit);
  // A ranking needs only the times.
  if (trials.size() > 1 && options.collect.empty() && !options.source && options.fail_on.empty())
    settings.views = {View::kTimeline};

  const TempDirectory folder;
  compile_edits(trials, saved.launch, job, folder.path(), options);
  require_one_that_runs(trials);
  const ReplayOutcome outcome = check_edits(job, trials);
  require_one_that_runs(trials);
  // With none that is right, the report is about the first that runs.
  const bool has_right_one = std::ranges::any_of(trials, &Check::is_right, &Trial::check);
  const auto first = std::ranges::find_if(trials, has_run);
  Capture capture = time_edits(
      job, trials,
      [&](const Trial& trial) {
        return has_right_one ? trial.check.is_right() : &trial == &*first;
      },
      saved.program, settings);

  save(capture, options.save);
  apply_source_root(capture.recording, options);
  const Comparison comparison =
      compare_replay(std::move(capture), saved, job, outcome, std::move(trials), gate.accepted());
  const int status = deliver_comparison(comparison, format, gate, options);
  const Sameness sameness = comparison.replay->best().sameness;
  return sameness == Sameness::kSame       ? status
         : sameness == Sameness::kUnproved ? kNotRecorded
                                           : kGateTripped;
}

}  // namespace bwprobe::cli
