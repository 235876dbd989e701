#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <csignal>

#include "capture/error.h"
#include "cli/command_line.h"
#include "cli/output.h"
#include "cli/recording.h"
#include "probe/launcher/job.h"
#include "reports/text.h"

namespace bwprobe::cli {
namespace {

void fill_in_from(const Config& config, Options& options) {
  const Options defaults = defaults_in(config);
  options.config = config.path;
  options.ignores_in_config = config.ignores;
  for (std::string Options::*text :
       {&Options::fail_on, &Options::link_base, &Options::source_root}) {
    if ((options.*text).empty()) options.*text = defaults.*text;
  }
  if (!names_a_program(options)) return;
  if (options.collect.empty()) options.collect = defaults.collect;
  if (options.timeout_seconds == 0) options.timeout_seconds = defaults.timeout_seconds;
  if (options.kill_after_seconds == 0) options.kill_after_seconds = defaults.kill_after_seconds;
}

int run_command(int (*command)(const Options&), Options options) {
  const bool runs_program = command == diagnose || command == record || command == snapshot;
  if (options.after_dashes && !runs_program)
    throw InputError("only diagnose, record and snapshot run a program");
  if (runs_program || command == compare || command == replay)
    fill_in_from(read_config(options), options);
  if (options.output == "-") options.output.clear();
  options.save = name_for_this_rank(options.save);
  if (names_a_program(options)) options.output = name_for_this_rank(options.output);
  refuse_to_replace_inputs(options);
  return command(options);
}

// Or a file of ours would get the number. To a write, and to the program, they stay closed.
void occupy_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDONLY | O_CLOEXEC);
  }
}

int fail(const std::exception& error, ExitStatus status) {
  std::fputs(fmt::format("bwprobe: error: {}\n", reports::printable(error.what())).c_str(), stderr);
  return status;
}

}  // namespace
}  // namespace bwprobe::cli

int main(int argc, char** argv) try {
  bwprobe::cli::occupy_closed_streams();
  // Past a limit on file sizes, a write then fails instead of killing us. Unlike ignoring the
  // signal, a handler is not passed on to the program.
  if (std::signal(SIGXFSZ, [](int) {}) == SIG_IGN) std::signal(SIGXFSZ, SIG_IGN);
  auto [command, options, status] = bwprobe::cli::parse_command_line({argv + 1, argv + argc});
  return command == nullptr ? status : bwprobe::cli::run_command(command, std::move(options));
} catch (const std::bad_alloc&) {
  std::fputs("bwprobe: error: out of memory; use a machine with more, or record a shorter run\n",
             stderr);
  return bwprobe::cli::kBadInput;
} catch (const bwprobe::InputError& error) {
  return bwprobe::cli::fail(error, bwprobe::cli::kBadInput);
} catch (const std::exception& error) {
  return bwprobe::cli::fail(error, bwprobe::cli::kNotRecorded);
}
