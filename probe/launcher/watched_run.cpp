#include "probe/launcher/watched_run.h"

#include <fmt/format.h>

#include <thread>

#include "capture/capture_file.h"
#include "capture/normalize.h"
#include "probe/host/sampler.h"
#include "probe/launcher/gpu_work.h"
#include "probe/launcher/output_log.h"
#include "probe/launcher/program.h"
#include "text/units.h"

namespace bwprobe {
namespace {

// Keeps the program's output and the samples of its threads for as long as it is recorded.
class WatchedRun {
 public:
  WatchedRun(const RunDirectory& directory, const RecordOptions& options, Progress& progress)
      : directory_(directory),
        options_(options),
        progress_(progress),
        sampler_(directory.path()),
        recording_{BWPROBE_VERSION, options.command, std::filesystem::current_path(),
                   options.views} {
    recording_.is_replayed = true;
  }

  [[nodiscard]] const Recording& recording() const { return recording_; }

  void follow_window() {
    const bool is_open = directory_.window().is_open(monotonic_now());
    if (is_open == is_watching_) return;
    is_watching_ = is_open;
    if (!is_open) {
      closed_at_ = monotonic_now();
      return sampler_.stop();
    }
    log_ = {};
    sampler_.start();
  }

  void run(const std::function<void(Time elapsed)>& on_tick) {
    const bool is_shown = options_.output >= 0;
    follow_window();
    directory_.window().program_start = monotonic_now();
    const ChildResult result =
        run_program({.command = options_.command,
                     .environment = directory_.environment(),
                     .input = options_.input,
                     .outputs = {options_.output, is_shown ? STDERR_FILENO : -1},
                     .on_output =
                         [&](int stream, std::string_view text) {
                           follow_window();
                           if (is_watching_ || monotonic_now() < closed_at_ + kTimeToLeave)
                             log_.add(stream, text, monotonic_now());
                           if (is_shown) progress_.note_output(text);
                         },
                     .on_tick =
                         [&](Time elapsed) {
                           follow_window();
                           on_tick(elapsed);
                         },
                     .say = [&](std::string_view message) { progress_.say(message); },
                     .gpu_processes = [&] { return directory_.gpu_processes(); },
                     .timeout = options_.timeout,
                     .kill_after = options_.kill_after});
    std::tie(recording_.start, recording_.duration, recording_.ending, recording_.status) =
        std::tie(result.start, result.duration, result.ending, result.status);
  }

  Capture take_timeline(bool is_of_window) {
    const SharedWindow& window = directory_.window();
    follow_window();
    Capture capture{recording_};
    Recording& recording = capture.recording;
    const Time end = is_watching_ ? monotonic_now() : closed_at_;
    if (is_of_window) {
      recording.start = window.opened_at;
      recording.duration = std::max<Time>(end - recording.start, 0);
      recording.time_before_window = std::max<Time>(recording.start - window.program_start, 1);
    }
    recording.runs = {{View::kTimeline, recording.duration}};
    recording.toolkit_version =
        window.known_cuda != 0 ? window.known_cuda.load() : BWPROBE_TOOLKIT_VERSION;
    directory_.read_spools(capture);
    if (window.recorded_bytes > kMostRecordedBytes) {
      capture.losses.push_back(
          {View::kTimeline,
           fmt::format("recording stopped after {}, at its limit of 256 MiB of records; "
                       "nothing later was checked",
                       format_time(static_cast<double>(end - recording.start))),
           "record another part with --after and --for"});
    }
    sampler_.move_into(capture);
    // Lines that it left out must not be taken for the reason why there was no work.
    if (std::ranges::any_of(capture.processes, gave_work_to_gpu))
      log_.move_into(capture, monotonic_now());
    std::ranges::sort(capture.processes, {}, &Process::pid);
    normalize(capture);
    return capture;
  }

 private:
  // For which a process may go on recording.
  static constexpr Time kTimeToLeave = kSecond / 5;

  const RunDirectory& directory_;
  const RecordOptions& options_;
  Progress& progress_;
  host::Sampler sampler_;
  OutputLog log_;
  Recording recording_;
  bool is_watching_ = false;
  Time closed_at_ = 0;
};

void give_timeline_if_wanted(WatchedRun& run, const RunDirectory& directory) {
  if (!directory.window().wants_timeline) return;
  try {
    OutputFile file(directory.path() / kTimelineFile);
    save_capture(run.take_timeline(true), file);
  } catch (const std::exception&) {
    // Whoever asked finds no file and says so. The job must go on.
  }
  directory.remove_files(kWindowSpoolPrefix);
  directory.window().wants_timeline = false;
}

}  // namespace

Capture run_and_record(const RunDirectory& directory, const RecordOptions& options,
                       Progress& progress) {
  WatchedRun run(directory, options, progress);
  progress.say("running the program");
  run.run([&](Time elapsed) { progress.tick(elapsed); });
  return run.take_timeline(false);
}

Recording run_for_windows(const RunDirectory& directory, const RecordOptions& options,
                          Progress& progress, const std::function<bool()>& is_asked) {
  WatchedRun run(directory, options, progress);
  run.run([&](Time) { give_timeline_if_wanted(run, directory); });
  directory.window().has_program_ended = true;
  for (SignalQueue signals; is_asked();
       std::this_thread::sleep_for(std::chrono::milliseconds(kTickMilliseconds))) {
    if (signals.take_interruption()) throw Interrupted();
    give_timeline_if_wanted(run, directory);
  }
  return run.recording();
}

}  // namespace bwprobe
