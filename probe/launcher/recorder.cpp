#include "probe/launcher/recorder.h"

#include <fmt/format.h>

#include <set>
#include <thread>

#include "capture/files.h"
#include "capture/normalize.h"
#include "probe/blocked_signals.h"
#include "probe/launcher/ceilings_cache.h"
#include "probe/launcher/early_runs.h"
#include "probe/launcher/gpu_work.h"
#include "probe/launcher/like_launches.h"
#include "probe/launcher/output_log.h"
#include "probe/launcher/progress.h"
#include "probe/launcher/sources.h"
#include "probe/launcher/symbolize.h"
#include "probe/launcher/temp_directory.h"
#include "probe/launcher/toolkit.h"
#include "probe/launcher/tracing_cost.h"
#include "probe/launcher/view_run.h"

namespace bwprobe {
namespace {

// A replayed or patched kernel that waits on another one would hang for ever.
constexpr Time kSlackForLaterRuns = 60 * kSecond;
constexpr int kSlowdownOfLaterRuns = 10;
constexpr const char* kInterruption = "recording was interrupted";

void show(int stream, std::string_view text) {
  for (ssize_t written = 0;
       !text.empty() && (written = write(stream, text.data(), text.size())) > 0;) {
    text.remove_prefix(written);
  }
}

std::string ending_of(const ViewRun& run) {
  return describe_ending({.ending = run.child.ending, .status = run.child.status});
}

std::size_t count_samples(const Capture& part) {
  return part.counter_samples.size() + part.address_samples.size();
}

std::vector<View> views_that_start_early(const RecordOptions& options) {
  std::vector<View> views = options.views;
  std::erase(views, View::kTimeline);
  if (!options.quick || options.is_one_of_several_ranks) views.clear();
  return views;
}

class Recorder {
 public:
  Recorder(const Installation& installation, const RecordOptions& options)
      : installation_(installation),
        options_(options),
        progress_(options.show_progress),
        input_(options.input, directory_.path() / "input"),
        files_(installation.files_library(), directory_.path(), !options.is_one_of_several_ranks),
        early_(installation, directory_.path(), files_,
               {.command = options.command, .input = &input_}, views_that_start_early(options)) {}

  Capture record() && {
    record_timeline();
    try {
      symbolize_sites(capture_);
      if (!interrupted_) add_ceilings();
      if (!interrupted_) add_tracing_cost();
    } catch (const Interrupted&) {
      interrupted_ = true;
      add_loss({View::kTimeline, kInterruption, ""});
    }
    // The addresses come first: they show which kernels need no counters, the dearer of the two.
    for (const View view : {View::kAddresses, View::kCounters}) {
      if (capture_.recording.asked_for(view)) record_samples(view, step_name(view));
    }
    Capture capture = finish();
    if (options_.pick_saved && !interrupted_) save_launches(capture);
    return capture;
  }

  Capture add_view(Capture capture, View view) && {
    capture_ = std::move(capture);
    if (!capture_.recording.asked_for(view)) capture_.recording.views.push_back(view);
    std::ranges::sort(capture_.recording.views);
    std::erase_if(capture_.losses, [&](const Loss& loss) { return loss.view == view; });
    record_samples(view, name_of(view));
    return finish();
  }

 private:
  std::string step_name(View view) {
    return fmt::format("run {} of {}: {}", ++runs_, options_.views.size(), name_of(view));
  }

  Capture finish() {
    for (const Loss& loss : side_effects_) {
      if (std::ranges::count(capture_.losses, loss.what, &Loss::what) == 0) add_loss(loss);
    }
    quote_source_lines(capture_);
    capture_.recording.repository = find_repository(capture_);
    normalize(capture_);
    return std::move(capture_);
  }

  ViewRun run(const Plan& plan, bool stop_when_sampled, ChildOptions child, Capture& into,
              std::unique_ptr<EarlyRuns::Run> started = nullptr) {
    const std::filesystem::path directory = directory_.path() / name_of(plan.view);
    const bool is_first = plan.view == View::kTimeline;
    child.command = options_.command;
    child.input = &input_;
    child.on_tick = [&](Time elapsed) {
      progress_.tick(elapsed);
      is_first ? early_.watch_first_run(directory, elapsed) : early_.watch();
    };
    const bool is_repeated = options_.views.size() > 1 || options_.pick_saved || !is_first;
    ViewRun result;
    if (started) {
      child.is_repeat = true;
      files_.give_turn(std::move(started->store));
      result = started->view.finish(plan, child, into);
    } else {
      if (is_repeated) is_first ? files_.begin_first_run(child) : files_.begin_later_run(child);
      result =
          run_view(plan, stop_when_sampled, installation_.guest_library(), directory, child, into);
    }
    early_.resume();
    if (is_repeated)
      std::ranges::copy(files_.end_run(plan.view), std::back_inserter(side_effects_));
    if (is_repeated && is_first) files_.add_overheads(into.processes);
    interrupted_ = result.child.ending == Ending::kInterrupted;
    return result;
  }

  void record_timeline() {
    const auto plan = installation_.plan_for(View::kTimeline);
    if (const Loss* loss = std::get_if<Loss>(&plan))
      throw RecordingError(loss->what + ": " + loss->remedy);
    OutputLog log;
    const auto on_output = [&](int stream, std::string_view text) {
      log.add(stream, text, monotonic_now());
      if (options_.output < 0) return;
      progress_.note_output(text);
      show(stream == STDOUT_FILENO ? options_.output : stream, text);
    };
    progress_.begin(step_name(View::kTimeline), std::nullopt);
    capture_.recording = {BWPROBE_VERSION, options_.command, std::filesystem::current_path(),
                          options_.views};
    capture_.recording.toolkit_version = BWPROBE_TOOLKIT_VERSION;
    const ChildResult result = run(std::get<Plan>(plan), false,
                                   {.on_output = on_output, .timeout = options_.timeout}, capture_)
                                   .child;
    Recording& recording = capture_.recording;
    recording.runs.push_back({View::kTimeline, result.duration});
    std::tie(recording.start, recording.duration, recording.ending, recording.status) =
        std::tie(result.start, result.duration, result.ending, result.status);
    log.move_into(capture_, monotonic_now());
    keep_processes_with_gpu_work(capture_, directory_.path());
    std::ranges::sort(capture_.processes, {}, &Process::pid);
    normalize(capture_);
  }

  void add_ceilings() {
    std::set<std::string> done;
    for (const Process& process : capture_.processes) {
      for (const Device& device : process.devices) {
        if (!done.insert(device.uuid).second) continue;
        try {
          std::optional<Ceilings> ceilings = cached_ceilings(device);
          if (!ceilings)
            progress_.say(
                fmt::format("measuring the ceilings of {} (once for each GPU)", device.name));
          capture_.ceilings.push_back(ceilings ? *ceilings
                                               : measure_ceilings(installation_, device.uuid));
        } catch (const RecordingError& error) {
          capture_.losses.push_back(
              {View::kTimeline, error.what(), "run `bwprobe device` when the GPU is free"});
        }
      }
    }
  }

  void add_tracing_cost() {
    // Without ceilings the GPU is not free. The analyzers then assume a typical cost.
    if (capture_.ceilings.empty() || !capture_.ceilings[0].doubt.empty()) return;
    if (const auto cost = find_tracing_cost(installation_, capture_.ceilings[0].device,
                                            directory_.path() / "pace")) {
      capture_.tracing_costs = {*cost};
    }
  }

  [[nodiscard]] Plan with_launches(Plan plan) const {
    plan.has_many_processes = capture_.processes.size() > 1;
    PickedLaunches picked = options_.pick_launches(capture_, plan.view);
    plan.targets = std::move(picked.sampled);
    std::erase_if(plan.targets, [&](const LaunchKey& key) { return hung_.contains(key.name); });
    if (plan.view == View::kCounters)
      plan.like_launches = find_like_launches(plan.targets, capture_);
    if (hung_.empty()) plan.followed = std::move(picked.followed);
    return plan;
  }

  [[nodiscard]] Time limit_of_later_runs(const Recording& first) const {
    return options_.timeout.value_or(kSlowdownOfLaterRuns * first.duration + kSlackForLaterRuns);
  }

  bool prepare_counters() {
    const auto plan = installation_.plan_for(View::kCounters);
    return early_.may_start(View::kCounters) && std::holds_alternative<Plan>(plan) &&
           early_.prepare_counters(with_launches(std::get<Plan>(plan)), capture_);
  }

  // A run that failed beside another copy of the program is repeated alone.
  ViewRun run_later(const Plan& plan, Capture& part) {
    const Recording& first = capture_.recording;
    // A program that hung or crashed would do so again.
    const bool stops_early =
        (options_.quick || first.ending != Ending::kExited) && !options_.is_one_of_several_ranks;
    const ChildOptions child{.timeout = limit_of_later_runs(first)};
    std::unique_ptr<EarlyRuns::Run> started = early_.take(plan.view);
    const bool has_company = plan.view == View::kAddresses && prepare_counters();
    const bool is_alone = !started && !has_company;
    ViewRun result = run(plan, stops_early, child, part, std::move(started));
    // With some samples it got to its work, and the others were of an autotuner or the like. A loss
    // of the counters, such as a refusal, does not come from starting early either.
    const bool has_worked =
        result.child.succeeded() && (count_samples(part) > 0 || plan.targets.empty());
    const bool needs_repeat = part.losses.empty() ? !has_worked : has_company;
    if (is_alone || !needs_repeat || interrupted_ || result.has_hung()) return result;
    early_.give_up();
    progress_.say("that run is repeated, with no other copy of the program beside it");
    return run(plan, stops_early, child, part = {});
  }

  void record_samples(View view, const std::string& step) {
    if (interrupted_) return add_loss({view, kInterruption, ""});
    const auto found = installation_.plan_for(view);
    if (const Loss* loss = std::get_if<Loss>(&found)) return add_loss(*loss);
    const Plan plan = with_launches(std::get<Plan>(found));
    if (plan.claims() == 0 && !options_.is_one_of_several_ranks) {
      early_.take(view);
      return progress_.say(step + " skipped, as it could not change the answer");
    }
    const Recording& first = capture_.recording;
    progress_.begin(step, first.duration);
    Capture part;
    const ViewRun result = run_later(plan, part);
    capture_.recording.runs.push_back({view, result.child.duration});
    const std::size_t sampled = count_samples(part);
    if (!part.counter_samples.empty()) {
      capture_.counter_samples = std::move(part.counter_samples);
      capture_.line_samples = std::move(part.line_samples);
    }
    if (!part.address_samples.empty()) capture_.address_samples = std::move(part.address_samples);
    if (view == View::kAddresses) capture_.followed_work = std::move(part.followed_work);
    normalize(capture_);
    for (const Loss& loss : part.losses) add_loss(loss);
    const bool has_failed = !result.child.succeeded() && !first.failed() && !interrupted_;
    if (result.has_hung() || (part.losses.empty() && sampled < plan.targets.size())) {
      explain_shortfall(plan, result, sampled);
    } else if (has_failed) {
      add_loss({view,
                fmt::format("on this run the program {}, though its first run passed",
                            ending_of(result)),
                "check that it passes whenever it is run, also with slower kernels"});
    }
  }

  void save_launches(const Capture& capture) {
    std::vector<LaunchKey> targets = options_.pick_saved(capture);
    if (targets.empty()) return;
    Plan plan = installation_.plan_for_saving();
    plan.has_many_processes = capture.processes.size() > 1;
    plan.targets = std::move(targets);
    // Within our own directory, which later runs are not diverted from.
    plan.launch_folder = directory_.path() / "launches";
    std::filesystem::create_directory(plan.launch_folder);
    progress_.begin("one more run, to save the launch", capture.recording.duration);
    Capture part;
    const ViewRun result =
        run(plan, options_.quick, {.timeout = limit_of_later_runs(capture.recording)}, part);
    if (interrupted_) throw Interrupted();
    const std::string reason =
        result.has_hung() ? "it did not end when it ran alone, so it may wait for the host or for "
                            "another kernel"
        : !part.losses.empty() ? part.losses[0].what + (part.losses[0].remedy.empty() ? "" : "; ") +
                                     part.losses[0].remedy
        : result.child.succeeded() ? "on this run the program launched other kernels"
                                   : "on this run the program " + ending_of(result);
    std::filesystem::rename(plan.launch_folder, options_.launch_folder);
    write_file(options_.launch_folder / kWhyNotSavedFile, reason);
  }

  void explain_shortfall(const Plan& plan, const ViewRun& run, std::size_t sampled) {
    const std::string missing = fmt::format("{} of {} launches were not sampled",
                                            plan.targets.size() - sampled, plan.targets.size());
    if (run.has_hung()) {
      for (const LaunchKey& launch : run.unfinished) hung_.insert(launch.name);
      add_loss({plan.view,
                fmt::format("{}: {} did not end in time when it ran alone, so it may wait for the "
                            "host or for another kernel",
                            missing, options_.readable_name(run.unfinished[0].name)),
                "pick the other kernels with --kernel, or give it longer with --timeout"});
    } else {
      add_loss({plan.view,
                fmt::format("{}: on this run the program {}", missing,
                            run.child.succeeded() ? "launched other kernels" : ending_of(run)),
                interrupted_ ? "" : "make every run of the program do the same work"});
    }
  }

  void add_loss(const Loss& loss) {
    if (std::ranges::count(capture_.losses, loss) == 0) capture_.losses.push_back(loss);
  }

  const Installation& installation_;
  const RecordOptions& options_;
  TempDirectory directory_;
  Progress progress_;
  InputRelay input_;
  FileGuard files_;
  EarlyRuns early_;
  std::vector<Loss> side_effects_;
  Capture capture_;
  std::set<std::string> hung_;  // Kernels that one view could not run alone, and the next must not.
  int runs_ = 0;
  bool interrupted_ = false;
};

// The driver sets a GPU up for its first client and tears it down after its last, which is half of
// a short program's run. So we are a client throughout. We make no context, and take no GPU memory.
std::jthread keep_driver_warm() {
  const BlockedSignals blocked(all_signals());
  return std::jthread([] { why_no_gpu(true); });
}

void check_ready(const Installation& installation, const RecordOptions& options) {
  find_program(options.command.front());
  static_cast<void>(installation.guest_library());
  if (const auto why = why_no_gpu(false)) throw RecordingError(*why);
}

}  // namespace

Capture record(const Installation& installation, const RecordOptions& options) {
  check_ready(installation, options);
  const std::jthread warming = options.views.size() > 1 ? keep_driver_warm() : std::jthread();
  return Recorder(installation, options).record();
}

Capture add_view(const Installation& installation, const RecordOptions& options, Capture capture,
                 View view) {
  check_ready(installation, options);
  RecordOptions one_view = options;
  one_view.views = {View::kTimeline};
  return Recorder(installation, one_view).add_view(std::move(capture), view);
}

}  // namespace bwprobe
