#include "cli/snapshot_writer.h"

#include <fmt/format.h>

#include "analyzers/replay/compare_replay.h"
#include "analyzers/replay/output_check.h"
#include "analyzers/replay/plans.h"
#include "capture/snapshot_file.h"
#include "cli/edit_run.h"
#include "cli/triton.h"
#include "probe/launcher/child.h"
#include "reports/layout.h"
#include "text/names.h"
#include "text/units.h"

namespace bwprobe::cli {
namespace {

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

bool is_worth_an_edit(const Finding& finding) {
  return finding.file_to_edit && finding.severity > Severity::kNote;
}

}  // namespace

KeptLaunch keep_launch(const Recorder& recorder, const LaunchToSave& launch,
                       const std::string& path, Progress& progress) try {
  Recorder::Saved parts = recorder.saved(launch.key);
  parts.launch.triton_parameters = find_triton_parameters(parts.launch);
  KeptLaunch kept{{std::move(parts.launch), launch.program}};
  const Snapshot& saved = kept.snapshot;
  const LaunchShape& shape = saved.launch.shape;
  progress.say(reports::printable(fmt::format(
      "saving {}{}, which took {}: {} of memory, before compression", launch.name,
      format_launch(shape.grid, shape.block), format_time(static_cast<double>(saved.program.time)),
      format_bytes(static_cast<double>(stored_bytes(saved.launch.regions))))));
  OutputFile file(path, OutputFile::Readers::kOnlyTheUser);
  write_with_progress(saved, parts.contents, file, progress);

  progress.say("checking that it replays");
  const ReplayJob job = job_for(file.draft(), saved);
  std::vector<Trial> none;
  kept.outcome = check_edits(job, none);
  file.commit();
  if (kept.outcome.original.varies && !kept.outcome.is_erratic())
    progress.say("its output differs from launch to launch, so a replay will need --tolerance");
  if (!kept.outcome.can_prove())
    progress.say(reports::printable("a replay will prove nothing: " +
                                    why_unproved(kept.outcome, job.buffers)));
  progress.say(reports::printable(
      fmt::format("saved {} ({}), which holds the program's data", path,
                  format_bytes(static_cast<double>(std::filesystem::file_size(path))))));
  return kept;
} catch (const CannotReplay& error) {
  throw RecordingError(error.reason);
}

SnapshotKeeper::SnapshotKeeper(std::filesystem::path folder, Recorder& recorder,
                               const Selection& selection)
    : folder_(std::move(folder)), recorder_(recorder) {
  // Each may be as large as the program's data.
  constexpr std::size_t kMostSnapshots = 4;
  const Analysis analysis(recorder.capture());
  std::set<LaunchKey> launches;
  for (LaunchOfFinding& subject : launches_of_findings(analysis, selection, is_worth_an_edit)) {
    if (launches.size() < kMostSnapshots) launches.insert(subject.launch.key);
    if (launches.contains(subject.launch.key)) subjects_.push_back(std::move(subject));
  }
  recorder.save_launches(plan_replays(analysis, launches));
}

void SnapshotKeeper::add_files(Diagnosis& diagnosis, Progress& progress) const {
  if (subjects_.empty())
    progress.say("no snapshot to keep: no warning is about a kernel that you can edit");
  std::map<LaunchKey, std::string> files;
  std::map<std::string, int> uses;
  for (const LaunchOfFinding& subject : subjects_) {
    const auto [entry, is_new] = files.try_emplace(subject.launch.key);
    if (is_new) {
      std::string name = bare_name(subject.launch.name);
      std::ranges::replace_if(
          name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
      const int nth = ++uses[name];
      const std::string path =
          folder_ / (name + (nth == 1 ? "" : fmt::format("-{}", nth)) + ".snapshot");
      LaunchToSave launch = subject.launch;
      launch.program.command = diagnosis.recording.command;
      try {
        keep_launch(recorder_, launch, path, progress);
        entry->second = path;
      } catch (const Interrupted&) {
        throw;
      } catch (const std::runtime_error& error) {
        // The diagnosis stands without it.
        diagnosis.gaps.push_back(
            {fmt::format("{} could not be kept as a snapshot: {}", launch.name, error.what())});
      }
    }
    for (Finding& finding : diagnosis.findings) {
      if (subject.is_about(finding)) finding.snapshot = entry->second;
    }
  }
}

}  // namespace bwprobe::cli
