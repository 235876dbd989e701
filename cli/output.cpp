#include "cli/output.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>

#include "capture/error.h"
#include "capture/files.h"

namespace bwprobe::cli {

std::string format_of(const Options& options) {
  static const std::map<std::string, std::string> by_extension = {
      {".md", "markdown"}, {".markdown", "markdown"}, {".json", "json"}};
  std::string extension = std::filesystem::path(options.output).extension();
  std::ranges::transform(extension, extension.begin(),
                         [](unsigned char c) { return std::tolower(c); });
  if (extension == ".bwprobe")
    throw InputError("-o names the report; use --save to keep the capture");
  if (!options.format.empty()) return options.format;
  if (extension == ".html" || extension == ".sarif") {
    throw InputError(fmt::format("there is no {} report; use .md, .json or .txt", extension));
  }
  const auto implied = by_extension.find(extension);
  return implied == by_extension.end() ? "terminal" : implied->second;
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

}  // namespace bwprobe::cli
