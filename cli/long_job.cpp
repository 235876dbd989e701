#include "cli/long_job.h"

#include <fmt/format.h>
#include <sys/wait.h>

#include "capture/error.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/recording.h"
#include "probe/launcher/watched_run.h"
#include "reports/text.h"

namespace bwprobe::cli {
namespace {

// With our own command line, but for the program, and the names of this rank's files.
Spawn asker_for(const Options& options, const std::string& job) {
  Spawn asker{.command = {std::filesystem::read_symlink("/proc/self/exe")},
              .streams = {-1, STDOUT_FILENO, STDERR_FILENO}};
  for (const std::string& word : options.arguments) {
    if (std::ranges::count(options.operands, word) == 0) asker.command.push_back(word);
  }
  asker.command.push_back("--job=" + job);
  return asker;
}

}  // namespace

bool starts_long_job(const Options& options) {
  if (!options.job.empty()) {
    if (options.after_dashes || !options.operands.empty())
      throw InputError("--job records a job that runs already, so give no program and no file");
    if (!asks_for_window(options))
      throw InputError("--job needs to know which part to record, such as --for 1s");
    return false;
  }
  if (!options.waits && !asks_for_window(options)) return false;
  if (!names_a_program(options))
    throw InputError("a window is of a program, which goes after --, or of a --job");
  return true;
}

int run_long_job(const Options& options) {
  const UsersProgram program(options);
  RecordOptions settings = record_options(options, program.command());
  // A script that reads the report must not find the program's output in it.
  if (!options.waits && options.output.empty() && format_of(options) != "terminal")
    settings.output = STDERR_FILENO;
  const Installation installation = Installation::of_this_program();
  Plan plan = plan_for(installation, settings);
  plan.has_windows = true;
  const RunDirectory directory(plan, installation.guest_library());
  Progress progress(!options.quiet || options.waits);
  std::optional<Helper> asker;
  if (options.waits) {
    progress.say(reports::printable(
        "to diagnose this job at any time: " +
        reports::command_line(
            {.command = {"bwprobe", "diagnose", "--job", directory.path(), "--for", "1s"}})));
  } else {
    asker.emplace(asker_for(options, directory.path()));
    // So that a window which begins with the program misses nothing of it.
    const auto is_ready = [&] {
      return options.after_seconds > 0 ? WindowRequest::is_pending(directory)
                                       : directory.window().phase != SharedWindow::Phase::kClosed;
    };
    while (!is_ready()) {
      if (const auto ending = ending_of(asker->pid()))
        return ending->si_code == CLD_EXITED ? ending->si_status : kNotRecorded;
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
  }
  const Recording run = run_for_windows(directory, settings, progress, [&] {
    return (asker && !ending_of(asker->pid())) || WindowRequest::is_pending(directory);
  });
  const std::optional<siginfo_t> asked = asker ? ending_of(asker->pid()) : std::nullopt;
  if (asked && (asked->si_code != CLD_EXITED || asked->si_status != 0))
    return asked->si_code == CLD_EXITED ? asked->si_status : kNotRecorded;
  // Ctrl-C is how an endless job ends.
  if (run.failed() && run.ending != Ending::kInterrupted)
    throw RecordingError("the program " + describe_ending(run));
  return kDiagnosed;
}

}  // namespace bwprobe::cli
