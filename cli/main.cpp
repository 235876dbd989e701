#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <csignal>

#include "capture/error.h"
#include "cli/command_line.h"
#include "cli/compile.h"
#include "cli/edit_run.h"
#include "cli/long_job.h"
#include "cli/output.h"
#include "cli/recording.h"
#include "probe/launcher/job.h"
#include "reports/replay_report.h"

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

// Where a script expects JSON, it gets that for a failure too.
struct JsonReader {
  bool is_waiting = false;
  std::string file;  // Empty for the standard output.
};

// By the words alone, since the command line may not parse.
JsonReader json_reader_in(const std::vector<std::string>& arguments) {
  JsonReader reader;
  std::string last;
  for (const std::string& word : arguments) {
    if (word == "--") break;
    reader.is_waiting |= word == "--format=json" || (last == "--format" && word == "json");
    const std::string file = last == "-o" || last == "--output" ? word
                             : word.starts_with("--output=")    ? word.substr(word.find('=') + 1)
                                                                : "";
    if (arguments[0] == "replay" && file.ends_with(".json")) reader = {true, file};
    last = word;
  }
  return reader;
}

int run_command(int (*command)(const Options&), Options options, JsonReader& reader) {
  const bool runs_program = command == diagnose || command == record || command == snapshot;
  if (options.after_dashes && !runs_program)
    throw InputError("only diagnose, record and snapshot run a program");
  if (runs_program || command == compare || command == replay)
    fill_in_from(read_config(options), options);
  if (options.output == "-") options.output.clear();
  options.save = name_for_this_rank(options.save);
  if (names_a_program(options)) options.snapshots = name_for_this_rank(options.snapshots);
  if (names_a_program(options)) options.output = name_for_this_rank(options.output);
  reader.file.clear();  // It may be an input.
  refuse_to_replace_inputs(options);
  // A loop must not take the last edit's report for this one's. Other reports are worth keeping.
  if (command == replay && format_of(options) == "json") reader = {true, options.output};
  return starts_long_job(options) ? run_long_job(options) : command(options);
}

// Or a file of ours would get the number. To a write, and to the program, they stay closed.
void occupy_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDONLY | O_CLOEXEC);
  }
}

int fail(const reports::Refusal& refusal, ExitStatus status, const JsonReader& reader) {
  std::fputs(refusal.compiler_output.c_str(), stderr);
  std::fputs(fmt::format("bwprobe: error: {}\n", reports::printable(refusal.message)).c_str(),
             stderr);
  try {
    if (reader.is_waiting && !has_delivered())
      deliver({.output = reader.file}, reports::json_report(refusal));
  } catch (const InputError&) {
    // The message above stands, and may be that this file cannot be written.
  }
  return status;
}

int run(const std::vector<std::string>& arguments) {
  JsonReader reader = json_reader_in(arguments);
  try {
    auto [command, options, status] = parse_command_line(arguments);
    return command == nullptr ? status : run_command(command, std::move(options), reader);
  } catch (const CompileError& error) {
    return fail({"compile-error", error.what(), error.output}, kBadInput, reader);
  } catch (const InputError& error) {
    return fail({"bad-input", error.what()}, kBadInput, reader);
  } catch (const EditFailed& error) {
    return fail({"edit-failed", error.what()}, kNotRecorded, reader);
  } catch (const std::bad_alloc&) {
    return fail({"bad-input", "out of memory; use a machine with more, or record a shorter run"},
                kBadInput, reader);
  } catch (const std::exception& error) {
    return fail({"not-recorded", error.what()}, kNotRecorded, reader);
  }
}

}  // namespace
}  // namespace bwprobe::cli

int main(int argc, char** argv) {
  bwprobe::cli::occupy_closed_streams();
  // Past a limit on file sizes, a write then fails instead of killing us. Unlike ignoring the
  // signal, a handler is not passed on to the program.
  if (std::signal(SIGXFSZ, [](int) {}) == SIG_IGN) std::signal(SIGXFSZ, SIG_IGN);
  return bwprobe::cli::run({argv + 1, argv + argc});
}
