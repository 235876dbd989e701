#include "probe/launcher/recorder.h"

#include <fmt/format.h>

#include <set>

#include "capture/normalize.h"
#include "probe/launcher/ceilings_cache.h"
#include "probe/launcher/output_log.h"
#include "probe/launcher/progress.h"
#include "probe/launcher/symbolize.h"
#include "probe/launcher/temp_directory.h"
#include "probe/launcher/view_run.h"

namespace bwprobe {
namespace {

// A replayed or patched kernel that waits on another one would hang for ever.
constexpr Time kSlackForLaterRuns = 120'000'000'000;
constexpr int kSlowdownOfLaterRuns = 10;

void show(int stream, std::string_view text) {
  for (ssize_t written = 0;
       !text.empty() && (written = write(stream, text.data(), text.size())) > 0;) {
    text.remove_prefix(written);
  }
}

bool gave_work_to_gpu(const Process& process) {
  return !process.kernels.empty() || !process.transfers.empty() || !process.launch_failures.empty();
}

class Recorder {
 public:
  Recorder(const Installation& installation, const RecordOptions& options)
      : installation_(installation),
        options_(options),
        progress_(options.show_progress),
        input_(options.input, directory_.path() / "input") {}

  Capture record() && {
    record_timeline();
    if (capture_.recording.ending != Ending::kInterrupted) add_ceilings();
    for (const View view : {View::kCounters, View::kAddresses}) {
      if (capture_.recording.asked_for(view)) record_samples(view);
    }
    quote_source_lines(capture_);
    normalize(capture_);
    return std::move(capture_);
  }

 private:
  std::string step_name(View view) {
    return fmt::format("run {} of {}: {}", ++runs_, options_.views.size(), name_of(view));
  }

  ChildResult run(const Plan& plan, ChildOptions child, Capture& into) {
    child.command = options_.command;
    child.input = &input_;
    child.on_tick = [&](Time elapsed) { progress_.tick(elapsed); };
    const ChildResult result = run_view(plan, installation_.guest_library(),
                                        directory_.path() / name_of(plan.view), child, into);
    interrupted_ = result.ending == Ending::kInterrupted;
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
    const ChildResult result =
        run(std::get<Plan>(plan), {.on_output = on_output, .timeout = options_.timeout}, capture_);
    capture_.recording = {BWPROBE_VERSION, options_.command, std::filesystem::current_path(),
                          options_.views,  result.start,     result.duration,
                          result.ending,   result.status};
    log.move_into(capture_, monotonic_now());
    require_gpu_work();
    std::erase_if(capture_.processes, [](const Process& p) { return !gave_work_to_gpu(p); });
    std::ranges::sort(capture_.processes, {}, &Process::pid);
    normalize(capture_);
    symbolize_sites(capture_);
  }

  void require_gpu_work() const {
    if (std::ranges::any_of(capture_.processes, gave_work_to_gpu)) return;
    const std::string& program = options_.command.front();
    if (!capture_.losses.empty()) {
      const Loss& loss = capture_.losses.front();
      throw RecordingError(fmt::format("nothing could be recorded: {}{}{}", loss.what,
                                       loss.remedy.empty() ? "" : "; ", loss.remedy));
    }
    if (const auto why = why_no_gpu(true)) throw RecordingError(*why);
    if (capture_.recording.failed()) {
      throw RecordingError(fmt::format("{} {} before it gave the GPU any work", program,
                                       describe_ending(capture_.recording)));
    }
    const bool started_cuda =
        std::ranges::any_of(capture_.processes, [](const Process& p) { return !p.calls.empty(); });
    throw RecordingError(fmt::format(
        "{} {}, so there is nothing to diagnose", program,
        started_cuda ? "started CUDA but ran no kernel and copied nothing" : "made no CUDA call"));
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

  void record_samples(View view) {
    const std::string step = step_name(view);
    if (interrupted_) return add_loss({view, "recording was interrupted", ""});
    auto found = installation_.plan_for(view);
    if (const Loss* loss = std::get_if<Loss>(&found)) return add_loss(*loss);
    Plan& plan = std::get<Plan>(found);
    plan.targets = options_.pick_targets(capture_, view);
    if (plan.targets.empty())
      return progress_.say(step + " skipped, as it could not change the answer");
    // A program that hung or crashed would do so again.
    plan.stop_when_sampled = options_.quick || capture_.recording.ending != Ending::kExited;

    const Time first_run = capture_.recording.duration;
    progress_.begin(step, first_run);
    Capture part;
    const ChildResult result = run(plan,
                                   {.timeout = options_.timeout.value_or(
                                        kSlowdownOfLaterRuns * first_run + kSlackForLaterRuns)},
                                   part);
    const std::size_t sampled = view == View::kCounters
                                    ? adopt(part.counter_samples, capture_.counter_samples)
                                    : adopt(part.address_samples, capture_.address_samples);
    for (const Loss& loss : part.losses) add_loss(loss);
    if (sampled < plan.targets.size() && part.losses.empty()) {
      add_loss({view,
                fmt::format("{} of {} launches were not sampled: on this run the program {}",
                            plan.targets.size() - sampled, plan.targets.size(),
                            result.succeeded() ? "launched other kernels"
                                               : describe_ending({.ending = result.ending,
                                                                  .status = result.status})),
                "make every run of the program do the same work"});
    }
  }

  // Several processes may sample the same launch; one sample of each is kept.
  template <class Sample>
  static std::size_t adopt(std::vector<Sample>& from, std::vector<Sample>& to) {
    std::set<LaunchKey> seen;
    for (Sample& sample : from) {
      if (seen.insert(sample.launch).second) to.push_back(std::move(sample));
    }
    return seen.size();
  }

  void add_loss(const Loss& loss) {
    if (std::ranges::count(capture_.losses, loss) == 0) capture_.losses.push_back(loss);
  }

  const Installation& installation_;
  const RecordOptions& options_;
  TempDirectory directory_;
  Progress progress_;
  InputRelay input_;
  Capture capture_;
  int runs_ = 0;
  bool interrupted_ = false;
};

}  // namespace

Capture record(const Installation& installation, const RecordOptions& options) {
  find_program(options.command.front());
  static_cast<void>(installation.guest_library());
  if (const auto why = why_no_gpu(false)) throw RecordingError(*why);
  return Recorder(installation, options).record();
}

}  // namespace bwprobe
