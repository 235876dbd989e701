#include "cli/recording.h"

#include <fmt/format.h>

#include "analyzers/kernels/long_launches.h"
#include "analyzers/replay/plans.h"
#include "cli/compile.h"

namespace bwprobe::cli {
namespace {

namespace fs = std::filesystem;

bool is_source(const std::string& path) { return fs::path(path).extension() == ".cu"; }

std::vector<View> views_of(const Options& options) {
  std::vector<View> views = {View::kTimeline};
  for (const View view : {View::kCounters, View::kAddresses}) {
    if (options.collect.empty() || std::ranges::count(options.collect, name_of(view)) > 0)
      views.push_back(view);
  }
  return views;
}

std::optional<Time> limit_of(double seconds) {
  return seconds > 0 ? std::optional(static_cast<Time>(seconds * 1e9)) : std::nullopt;
}

std::optional<WindowOptions> window_of(const Options& options) {
  if (options.job.empty()) return std::nullopt;
  return WindowOptions{options.job, limit_of(options.after_seconds).value_or(0),
                       limit_of(options.for_seconds),
                       options.marked_window ? kMarkedRange : options.window_range};
}

// Gives whether calls were left out.
bool replay_views(Recorder& recorder, const std::vector<Selection>& selections,
                  Thoroughness thoroughness) {
  bool has_left_out = false;
  const Capture& capture = recorder.capture();
  const bool has_two_rounds = has_long_launch(capture);
  // The addresses come first: they show which kernels need no counters, the dearer of the two.
  for (const auto& [view, round] : {std::pair(View::kAddresses, Round::kFirst),
                                    {View::kCounters, Round::kFirst},
                                    {View::kAddresses, Round::kAfterCounters},
                                    {View::kCounters, Round::kAfterCounters}}) {
    if (!recorder.can_replay() || capture.recording.views.size() == 1 ||
        (round == Round::kAfterCounters && !has_two_rounds))
      break;
    const std::vector<ReplayPlan> plans =
        plan_replays(Analysis(capture, TimerSearch::kQuick), selections, view, thoroughness, round);
    // No other kernels are picked for the counters.
    if (plans.empty() && capture.recording.asked_for(View::kAddresses) && !has_two_rounds) break;
    for (const ReplayPlan& plan : plans)
      has_left_out = has_left_out || !plan.left_out_calls.empty();
    recorder.replay(view, plans);
  }
  return has_left_out;
}

}  // namespace

RecordOptions record_options(const Options& options, std::vector<std::string> command) {
  return {.command = std::move(command),
          .views = views_of(options),
          .saves_launches = options.verify || !options.snapshots.empty(),
          .timeout = limit_of(options.timeout_seconds),
          .kill_after = limit_of(options.kill_after_seconds),
          .window = window_of(options),
          .show_progress = !options.quiet};
}

void add_views(Recorder& recorder, const std::vector<Selection>& selections) {
  if (replay_views(recorder, selections, Thoroughness::kBrief) && recorder.can_replay() &&
      has_gone_astray(Analysis(recorder.capture(), TimerSearch::kQuick))) {
    recorder.forget_samples();
    replay_views(recorder, selections, Thoroughness::kWhole);
  }
  recorder.complete();
}

bool names_a_program(const Options& options) {
  return options.after_dashes || !options.job.empty() ||
         std::ranges::any_of(options.operands, is_source);
}

bool asks_for_window(const Options& options) {
  return options.after_seconds > 0 || options.for_seconds > 0 || options.marked_window ||
         !options.window_range.empty();
}

UsersProgram::UsersProgram(const Options& options)
    : command_(options.after_dashes.value_or(std::vector<std::string>{})) {
  if (!options.job.empty()) return;
  const bool compiles = options.operands.size() == 1 && is_source(options.operands[0]);
  if (!compiles && !options.operands.empty()) {
    throw InputError(fmt::format("unexpected {}: give one .cu file, or put -- before the program",
                                 options.operands.back()));
  }
  if (!compiles && command_.empty()) throw InputError("give the program to run after --");
  name_ = compiles ? options.operands[0] : command_[0];
  if (compiles)
    command_.insert(command_.begin(),
                    compile(name_, {"-g", "-arch=native"},
                            build_.emplace().path() / fs::path(name_).stem(), options));
}

Capture UsersProgram::with_own_command(Capture capture) const {
  if (!name_.empty()) capture.recording.command[0] = name_;
  return capture;
}

}  // namespace bwprobe::cli
