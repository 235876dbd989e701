#include "cli/recording.h"

#include <fmt/format.h>

#include <filesystem>
#include <functional>
#include <set>

#include "analyzers/analysis.h"
#include "analyzers/text/names.h"
#include "capture/capture_file.h"
#include "cli/compile.h"
#include "cli/selection.h"
#include "probe/launcher/child.h"
#include "probe/launcher/job.h"
#include "probe/launcher/temp_directory.h"

namespace bwprobe::cli {
namespace {

namespace fs = std::filesystem;

bool is_source(const std::string& path) { return fs::path(path).extension() == ".cu"; }

std::vector<View> views_of(const Options& options) {
  std::vector<View> views = {View::kTimeline};
  // MPI lets a rank start only once.
  if (options.collect.empty() && rank_among_several()) return views;
  for (const View view : {View::kCounters, View::kAddresses}) {
    if (options.collect.empty() || std::ranges::count(options.collect, name_of(view)) > 0)
      views.push_back(view);
  }
  return views;
}

}  // namespace

PickedLaunches pick_launches(const Analysis& analysis, const std::vector<Selection>& selections,
                             View view) {
  std::set<LaunchKey> sampled;
  std::vector<LaunchSequence> followed;
  for (const Selection& selection : selections) {
    for (LaunchKey& key : analysis.sampling_plan(view, selection)) sampled.insert(std::move(key));
    if (view != View::kAddresses) continue;
    if (auto launches = analysis.launches_to_follow(selection); !launches.empty())
      followed.push_back({std::move(launches)});
  }
  return {{sampled.begin(), sampled.end()}, std::move(followed)};
}

RecordOptions record_options(const Options& options, std::vector<std::string> command,
                             std::vector<Selection> selections) {
  return {.command = std::move(command),
          .views = views_of(options),
          .pick_launches =
              [selections = std::move(selections)](const Capture& capture, View view) {
                return pick_launches(Analysis(capture), selections, view);
              },
          .readable_name = kernel_name,
          .timeout = options.timeout_seconds > 0
                         ? std::optional(static_cast<Time>(options.timeout_seconds * 1e9))
                         : std::nullopt,
          .quick = options.quick.value_or(true),
          .is_one_of_several_ranks = rank_among_several().has_value(),
          .show_progress = !options.quiet};
}

bool names_a_program(const Options& options) {
  return options.after_dashes || std::ranges::any_of(options.operands, is_source);
}

Capture record_program(const Options& options, int program_output,
                       const std::function<void(RecordOptions&)>& adjust) {
  std::vector<std::string> command = options.after_dashes.value_or(std::vector<std::string>{});
  const bool compiles = options.operands.size() == 1 && is_source(options.operands[0]);
  if (!compiles && !options.operands.empty()) {
    throw InputError(fmt::format("unexpected {}: give one .cu file, or put -- before the program",
                                 options.operands.back()));
  }
  if (!compiles && command.empty()) throw InputError("give the program to run after --");
  const Selection selection = selection_of(options);
  std::optional<TempDirectory> build;
  if (compiles)
    command.insert(command.begin(),
                   compile(options.operands[0], {"-g", "-arch=native"},
                           build.emplace().path() / fs::path(options.operands[0]).stem(), options));

  RecordOptions settings = record_options(options, command, {selection});
  settings.output = program_output;
  if (adjust) adjust(settings);
  const Installation installation = Installation::of_this_program();
  Capture capture =
      options.add.empty()
          ? bwprobe::record(installation, settings)
          : add_view(installation, settings, load_capture(options.save),
                     options.add == name_of(View::kCounters) ? View::kCounters : View::kAddresses);
  if (compiles) capture.recording.command[0] = options.operands[0];
  return capture;
}

}  // namespace bwprobe::cli
