#include "cli/output.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "capture/capture_file.h"
#include "capture/error.h"
#include "capture/files.h"

namespace bwprobe::cli {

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

void deliver(const Options& options, std::string_view report) {
  if (!options.output.empty()) return write_file(options.output, report);
  if (std::fwrite(report.data(), 1, report.size(), stdout) != report.size() ||
      std::fflush(stdout) != 0) {
    throw InputError(fmt::format("cannot write the report: {}", std::strerror(errno)));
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
