#include "cli/command_line.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>

#include "capture/error.h"
#include "cli/spelling.h"
#include "cli/syntax.h"

namespace bwprobe::cli {
namespace {

std::string require_a_value(const std::string& value) {
  return value.empty() ? "its value is empty" : "";
}

constexpr const char* kRunsOnce =
    "The program runs once. Its calls to the GPU are then replayed in a process of bwprobe's.\n";
constexpr const char* kExamples = R"(Examples:
  bwprobe diagnose -- ./program --size 1024     record and diagnose
  bwprobe diagnose kernel.cu -- --size 1024     compile with nvcc first
  bwprobe record -o run.bwprobe -- ./program    record on a GPU server...
  bwprobe diagnose run.bwprobe -o report.md     ...and diagnose anywhere
  bwprobe diagnose --after 5m --for 2s -- ./job   a window of a long job
  bwprobe compare main.bwprobe run.bwprobe      what changed, and why
  bwprobe snapshot --kernel blur -o blur.snapshot -- ./program
  bwprobe replay blur.snapshot --with blur.cu   is the edit right, and faster?
  bwprobe explain timer-before-sync

Exit status: 0 diagnosed; 1 --fail-on tripped, or a replay's output differs;
             2 bad usage or input; 3 the program failed, nothing could be recorded, or a gate or a replay could not check.)";

std::string help_footer() { return fmt::format("{}\n{}", kRunsOnce, kExamples); }

CLI::Option* add_choice(CLI::App& command, const char* flag, std::string& value,
                        const std::string& purpose, const std::vector<std::string>& choices) {
  return command.add_option(flag, value, purpose)
      ->check(CLI::IsMember(choices).description(""))
      ->type_name(fmt::format("{}", fmt::join(choices, "|")));
}

std::string in_seconds(const std::string& duration) {
  static const std::map<std::string_view, double> units = {{"", 1},   {"ms", 1e-3}, {"s", 1},
                                                           {"m", 60}, {"min", 60},  {"h", 3600}};
  char* rest = nullptr;
  const double number = std::strtod(duration.c_str(), &rest);
  const auto unit = units.find(rest);
  const double seconds = unit == units.end() ? 0 : number * unit->second;
  if (seconds >= 0.001 && seconds <= 1e6) return fmt::format("{}", seconds);
  throw CLI::ValidationError(duration +
                             " is not a time from 1ms to 11 days; give one such as 90, 5s or 2m");
}

void add_collect_flag(CLI::App& command, Options& options, const std::string& by_default = "all") {
  command
      .add_option("--collect", options.collect,
                  "Views to record (default: " + by_default + "); the timeline always is")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::IsMember({"timeline", "counters", "addresses"}).description(""))
      ->type_name("timeline,counters,addresses");
}

void add_waiting_flags(CLI::App& command, Options& options, const std::string& about_timeout) {
  command.add_option("--timeout", options.timeout_seconds, about_timeout)
      ->transform(in_seconds)
      ->type_name("SECONDS");
  command.add_flag("-q,--quiet", options.quiet, "Show no progress");
}

void add_program_flags(CLI::App& command, Options& options) {
  add_waiting_flags(command, options, "Ask the program to end after this long, such as 90 or 5m");
  command
      .add_option("--kill-after", options.kill_after_seconds,
                  "Kill it if it has not ended this long after it was asked to")
      ->transform(in_seconds)
      ->type_name("SECONDS");
}

void add_recording_flags(CLI::App& command, Options& options) {
  add_collect_flag(command, options);
  add_program_flags(command, options);
}

void add_window_flags(CLI::App& command, Options& options) {
  command
      .add_option("--after", options.after_seconds,
                  "Record only a window, which begins this much later")
      ->transform(in_seconds)
      ->type_name("DURATION");
  command
      .add_option("--for", options.for_seconds,
                  "Record only a window of this length; the program goes on")
      ->transform(in_seconds)
      ->type_name("DURATION");
  command.add_flag("--window", options.marked_window,
                   "Record only from cudaProfilerStart to its Stop, or in bwprobe.window()");

  command
      .add_option("--window-range", options.window_range,
                  "Record only the next NVTX range of this name")
      ->type_name("NVTX_NAME")
      ->check(require_a_value)
      ->excludes("--window");
  command.add_option("--job", options.job, "Record a window of the job that waits there")
      ->type_name("DIR")
      ->check(require_a_value);
}

void add_verify_flag(CLI::App& command, Options& options) {
  command.add_flag("--verify", options.verify, "Measure the fixes that need no edit, by replay");
}

void add_selection_flags(CLI::App& command, Options& options) {
  command.add_option("--kernel", options.kernel, "Only kernels whose name matches")
      ->type_name("REGEX");
  command.add_option("--range", options.range, "Only work in this NVTX range, such as outer/inner")
      ->type_name("NVTX_NAME");
}

void add_report_flags(CLI::App& command, Options& options,
                      const std::vector<std::string>& formats) {
  command.preparse_callback([&options, formats](std::size_t) { options.formats = formats; });
  add_choice(command, "--format", options.format, "The report's format", formats);
  command
      .add_option("-o,--output", options.output,
                  "Write the report here; the extension implies the format")
      ->type_name("FILE");
}

// It goes into Markdown and HTML as it is, so it may hold nothing that means something there.
std::string check_link_base(const std::string& url) {
  const bool is_plain = std::ranges::all_of(url, [](unsigned char c) {
    return std::isalnum(c) != 0 || std::strchr("-._~:/%@+=,", c) != nullptr;
  });
  return is_plain && (url.starts_with("https://") || url.starts_with("http://"))
             ? ""
             : "give an http or https URL with no query, and percent-encode spaces and brackets";
}

void add_review_flags(CLI::App& command, Options& options, const std::string& gated) {
  add_choice(command, "--fail-on", options.fail_on,
             "Exit with 1 on " + gated + " of this level or worse",
             {"note", "warning", "error", "never"});
  command
      .add_option("--ignore", options.ignore, "Accept a known finding; it stays listed. Repeatable")
      ->allow_extra_args(false)
      ->type_name("ID[:KERNEL]");
  command
      .add_option("--link-base", options.link_base,
                  "Link lines, such as to https://github.com/OWNER/REPO/blob/COMMIT")
      ->check(check_link_base)
      ->type_name("URL");
  command
      .add_option(
          "--source-root", options.source_root,
          "Where the repository was when the program was built (default: found by its .git)")
      ->type_name("DIR");
}

void add_config_flags(CLI::App& command, Options& options) {
  command
      .add_option("--config", options.config,
                  "Defaults and ignores (default: the repository's bwprobe.toml)")
      ->type_name("FILE");
  command.add_flag("--no-config", options.no_config, "Read no bwprobe.toml")->excludes("--config");
}

void define_diagnose(CLI::App& command, Options& options) {
  command.footer(help_footer())
      ->add_option("FILE", options.operands, "A .cu file, or .bwprobe captures")
      ->type_name("");
  add_report_flags(command, options, {"terminal", "markdown", "json", "sarif", "html", "trace"});
  add_review_flags(command, options, "a finding");
  command.add_option("--save", options.save, "Keep the capture")->type_name("FILE.bwprobe");
  command.add_flag("--full", options.full,
                   "In the terminal, show all findings and kernels of a framework's job too");
  command.add_flag("--source", options.source,
                   "In the terminal, show what each line of a kernel costs");
  add_verify_flag(command, options);
  command
      .add_option("--snapshots", options.snapshots,
                  "Keep the launch of each kernel with a warning there, to replay edits")
      ->type_name("DIR");
  add_selection_flags(command, options);
  add_recording_flags(command, options);
  add_window_flags(command, options);
  command
      .add_flag("--wait", options.waits,
                "Run the program unrecorded, until a --job asks for a window")
      ->excludes("--after", "--for", "--window", "--window-range", "--job", "--output", "--save",
                 "--fail-on", "--verify", "--snapshots");
  add_config_flags(command, options);
}

void define_record(CLI::App& command, Options& options) {
  command.footer(kRunsOnce)->add_option("FILE", options.operands, "A .cu file")->type_name("");
  command
      .add_option("-o,--output", options.save,
                  "The capture; %h, %p and %r become the host, process id and rank")
      ->required()
      ->type_name("FILE.bwprobe");
  add_selection_flags(command, options);
  add_recording_flags(command, options);
  add_window_flags(command, options);
  add_config_flags(command, options);
}

void define_compare(CLI::App& command, Options& options) {
  command
      .add_option("FILE", options.operands,
                  "BEFORE.bwprobe AFTER.bwprobe, or one capture with two ranges")
      ->type_name("");
  command.add_option("--before-range", options.before_range, "The NVTX range that is the baseline")
      ->type_name("NVTX_NAME");
  command
      .add_option("--after-range", options.after_range, "The NVTX range that is compared with it")
      ->type_name("NVTX_NAME");
  command.add_option("--pair", options.pairs, "Treat these two kernels as one. Repeatable")
      ->allow_extra_args(false)
      ->type_name("OLD=NEW");
  add_report_flags(command, options, {"terminal", "markdown", "json", "sarif", "html"});
  add_review_flags(command, options, "a new finding");
  add_selection_flags(command, options);
  add_config_flags(command, options);
}

void define_snapshot(CLI::App& command, Options& options) {
  command.footer("The file holds the kernel's code and the data that it touches.\n")
      ->add_option("FILE", options.operands, "A .cu file")
      ->type_name("");
  command.add_option("-o,--output", options.save, "The snapshot")
      ->required()
      ->type_name("FILE.snapshot");
  add_choice(command, "--format", options.format, "With json, describe it on the standard output",
             {"terminal", "json"});
  add_selection_flags(command, options);
  command.get_option("--kernel")
      ->description("Of those that match, the one with most time is saved");
  add_program_flags(command, options);
  add_config_flags(command, options);
}

void define_replay(CLI::App& command, Options& options) {
  command
      .footer(
          "Repeat any of the flags from --with to --param to try every combination, and rank "
          "them.\nThis runs the code in the snapshot, so replay only those that you trust.\n")
      ->add_option("FILE", options.operands, "A snapshot")
      ->type_name("");
  const auto add = [&](const char* flag, std::vector<std::string>& values, const char* form,
                       const char* purpose) {
    // An unset shell variable must not have the original pass for the edit.
    command.add_option(flag, values, purpose)
        ->allow_extra_args(false)
        ->type_name(form)
        ->check(require_a_value);
  };
  add("--with", options.with, "FILE",
      "The edited kernel, in a .cu, .ptx, .cubin or Triton .py file");
  add("--entry", options.entries, "NAME",
      "Its name, if that has changed, or a template's instance");
  add("-D,--define", options.defines, "NAME=VALUE,...",
      "A macro or a Triton constant, with each value to try");
  add("--grid", options.grids, "SHAPE",
      "Its grid, as X or X,Y or X,Y,Z; each may be such as threads/block or 4096/TILE");
  add("--block", options.blocks, "SHAPE", "Its block, in the same way");
  add("--shared", options.shared, "BYTES", "Its dynamic shared memory");
  add("--param", options.parameters, "N=VALUE,...",
      "Another number for its Nth parameter, such as 3=saved/4");
  add("--tolerance", options.tolerances, "TYPE=ERROR",
      "Accept a relative error, such as f32=1e-5, or also an absolute one: f16=1e-3,1e-4");
  add("--type", options.types, "BUFFER=TYPE",
      "The type of a buffer's values, such as 2=bf16 for the second parameter's");
  add("--keep", options.kept, "BUFFER",
      "Check only with the saved values of this buffer or parameter");
  add("--sum", options.summed, "BUFFER", "Compare only this buffer's sum, as for partial sums");
  command.add_flag("--allow-races", options.allows_races,
                   "Accept what looks like a race in shared memory");
  command.add_flag("--source", options.source,
                   "In the terminal, show what each line of the edit costs");
  add_report_flags(command, options, {"terminal", "markdown", "json", "sarif", "html"});
  add_review_flags(command, options, "a new finding");
  command.add_option("--save", options.save, "Keep the replay's capture")
      ->type_name("FILE.bwprobe");
  add_collect_flag(command, options, "all, but only the timeline for several candidates");
  add_waiting_flags(command, options,
                    "Take a kernel to hang after this long (default: 10s or more)");
  add_config_flags(command, options);
}

void define_gallery(CLI::App& command, Options& options) {
  command
      .add_option("VARIANT", options.operands,
                  "FAMILY[/VARIANT[:SIZE]] (default: all); a single one gets a full report")
      ->type_name("");
  command.add_flag("--list", options.list, "List the variants; needs no GPU");
  command.add_flag("--run-only", options.run_only,
                   "Run them without recording, as for `nsys profile`");
  add_report_flags(command, options, {"terminal", "json"});
  add_verify_flag(command, options);
  command.add_option("--save", options.save, "Keep the capture")->type_name("FILE.bwprobe");
  add_recording_flags(command, options);
}

void define_device(CLI::App& command, Options& options) {
  command.add_option("--gpu", options.gpu, "Its number (default: 0)")->type_name("N");
  add_report_flags(command, options, {"terminal", "json"});
}

void define_explain(CLI::App& command, Options& options) {
  command.add_option("ID", options.operands, "A finding's id")->expected(0, 1)->type_name("");
}

void define_commands(CLI::App& app, Invocation& invocation) {
  Options& options = invocation.options;
  const auto add = [&](const char* name, int (*function)(const Options&),
                       const char* purpose) -> CLI::App& {
    return *app.add_subcommand(name, purpose)->callback([&invocation, function] {
      invocation.command = function;
    });
  };
  define_diagnose(
      add("diagnose", diagnose, "Diagnose a program (after --), a .cu file or saved captures"),
      options);
  define_record(
      add("record", record, "Record a program (after --) or a .cu file, to diagnose elsewhere"),
      options);
  define_compare(add("compare", compare, "Say what changed between two captures, and why"),
                 options);
  define_snapshot(
      add("snapshot", snapshot, "Save one launch of a program (after --), to replay it"), options);
  define_replay(
      add("replay", replay, "Check an edited kernel's output and speed on a saved launch"),
      options);
  define_gallery(add("gallery", gallery, "Run and diagnose the built-in broken and fixed kernels"),
                 options);
  define_device(add("device", device, "Measure what this GPU should reach, and does"), options);
  define_explain(add("explain", explain, "Print a finding's page, or list the findings"), options);
  add("doctor", doctor, "Say what can be collected here, and how to get the rest");
}

void require_a_command(const CLI::App& app, const std::string& word) {
  std::vector<std::string> commands;
  for (const CLI::App* command : app.get_subcommands(nullptr))
    commands.push_back(command->get_name());
  if (word.starts_with('-') || std::ranges::count(commands, word) > 0) return;
  if (word.ends_with(".bwprobe") || word.ends_with(".cu"))
    throw InputError(fmt::format("there is no command {0}; try: bwprobe diagnose {0}", word));
  if (const auto meant = likely_meant(word, commands))
    throw InputError(fmt::format("there is no command {}; did you mean {}?", word, *meant));
}

void refuse_unknown_flag(const CLI::App& app) {
  for (const CLI::App* command : app.get_subcommands()) {
    std::vector<std::string> flags;
    for (const CLI::Option* option : command->get_options())
      flags.insert(flags.end(), option->get_lnames().begin(), option->get_lnames().end());
    for (const std::string& word : command->remaining()) {
      if (!word.starts_with("--")) continue;
      const std::string flag = word.substr(0, word.find('='));
      const auto meant = likely_meant(flag.substr(2), flags);
      throw InputError(
          fmt::format("there is no option {}; {} (A program and its arguments go after --.)", flag,
                      meant ? fmt::format("did you mean --{}?", *meant) : "see bwprobe --help."));
    }
  }
}

}  // namespace

Invocation parse_command_line(std::vector<std::string> arguments) {
  Invocation invocation;
  // The program's own arguments must not be parsed as ours.
  if (const auto dashes = std::ranges::find(arguments, "--"); dashes != arguments.end()) {
    invocation.options.after_dashes.emplace(dashes + 1, arguments.end());
    arguments.erase(dashes, arguments.end());
  }
  invocation.options.arguments = arguments;

  CLI::App app(
      "Runs an unmodified CUDA program, and says why its kernels miss their bandwidth\nand whether "
      "its own timing can be believed.\n",
      "bwprobe");
  app.set_version_flag("--version", "bwprobe " BWPROBE_VERSION);
  app.require_subcommand(0, 1);
  define_commands(app, invocation);
  app.footer(help_footer());

  if (answer_hidden_flag(app, arguments)) return {};
  if (!arguments.empty() && arguments[0] == "help") {
    arguments.erase(arguments.begin());
    arguments.emplace_back("--help");
  }
  if (!arguments.empty()) require_a_command(app, arguments[0]);
  try {
    std::ranges::reverse(arguments);
    app.parse(arguments);
  } catch (const CLI::ExtrasError& error) {
    refuse_unknown_flag(app);
    throw InputError(fmt::format("{}; see bwprobe --help (a program and its arguments go after --)",
                                 error.what()));
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return {.status = app.exit(error)};
    throw InputError(fmt::format("{}; see bwprobe --help", error.what()));
  }
  if (invocation.command == nullptr) {
    std::fputs(app.help().c_str(), stderr);
    invocation.status = kBadInput;
  }
  return invocation;
}

Options defaults_in(const Config& config) {
  Options defaults;
  CLI::App flags;
  add_recording_flags(flags, defaults);
  add_review_flags(flags, defaults, "");
  for (const auto& [flag, values, origin] : config.defaults) {
    try {
      flags.get_option(flag)->add_result(values)->run_callback();
    } catch (const CLI::ParseError& error) {
      throw InputError(fmt::format("{}: {}", origin, error.what()));
    }
  }
  return defaults;
}

}  // namespace bwprobe::cli
