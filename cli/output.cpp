#include "cli/output.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "capture/capture_file.h"
#include "capture/error.h"
#include "capture/files.h"

namespace bwprobe::cli {

namespace {

bool g_has_delivered = false;

}  // namespace

std::string format_of(const Options& options) {
  static const std::vector<std::pair<std::string, std::string>> by_ending = {
      {".trace.json", "trace"},  {".trace", "trace"}, {".sarif.json", "sarif"},
      {".sarif", "sarif"},       {".json", "json"},   {".md", "markdown"},
      {".markdown", "markdown"}, {".html", "html"},   {".htm", "html"}};
  std::string name = options.output;
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
  if (name.ends_with(".bwprobe"))
    throw InputError("-o names the report; use --save to keep the capture");
  if (!options.format.empty()) return options.format;
  for (const auto& [ending, format] : by_ending) {
    if (!name.ends_with(ending)) continue;
    if (std::ranges::count(options.formats, format) > 0) return format;
    throw InputError(fmt::format("{} implies {}, and this command writes only {}", options.output,
                                 format, fmt::join(options.formats, ", ")));
  }
  return "terminal";
}

std::string link_base_of(const Options& options) {
  return options.link_base.substr(0, options.link_base.find_last_not_of('/') + 1);
}

bool wants_colour(const Options& options) {
  const char* no_colour = std::getenv("NO_COLOR");
  const char* terminal = std::getenv("TERM");
  return options.output.empty() && isatty(STDOUT_FILENO) != 0 &&
         (no_colour == nullptr || *no_colour == 0) &&
         (terminal == nullptr || std::string_view(terminal) != "dumb");
}

std::size_t terminal_width(const Options& options) {
  if (!options.output.empty()) return 0;
  if (const char* columns = std::getenv("COLUMNS")) return std::strtoul(columns, nullptr, 10);
  winsize size{};
  ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
  return size.ws_col;
}

bool has_delivered() { return g_has_delivered; }

void deliver(const Options& options, std::string_view report) {
  g_has_delivered = true;
  if (!options.output.empty()) return write_file(options.output, report);
  if (std::fwrite(report.data(), 1, report.size(), stdout) != report.size() ||
      std::fflush(stdout) != 0) {
    throw InputError(fmt::format("cannot write the report: {}", std::strerror(errno)));
  }
}

void refuse_to_replace_inputs(const Options& options) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  std::vector<std::string> inputs = options.after_dashes.value_or(std::vector<std::string>{});
  inputs.insert(inputs.end(), options.operands.begin(), options.operands.end());
  inputs.insert(inputs.end(), options.with.begin(), options.with.end());
  inputs.push_back(options.config);
  for (const std::string& input : inputs) {
    if (!fs::is_regular_file(input, ignored)) continue;
    for (const std::string& output : {options.output, options.save}) {
      if (fs::equivalent(input, output, ignored))
        throw InputError(fmt::format("writing {} would replace the input {}", output, input));
    }
  }
  const auto resolved = [&](const std::string& path) {
    return fs::weakly_canonical(fs::absolute(path, ignored), ignored);
  };
  if (!options.save.empty() && !options.output.empty() && !fs::is_other(options.save, ignored) &&
      resolved(options.save) == resolved(options.output)) {
    throw InputError(fmt::format("the report and the capture cannot both be {}", options.save));
  }
}

void check_writable(const std::string& path) {
  // Opening a pipe and closing it again would end its reader's input.
  if (std::error_code ignored; !path.empty() && !std::filesystem::is_other(path, ignored))
    static_cast<void>(OutputFile(path));
}

void save(const Capture& capture, const std::string& path) {
  if (path.empty()) return;
  OutputFile file(path);
  save_capture(capture, file);
}

}  // namespace bwprobe::cli
