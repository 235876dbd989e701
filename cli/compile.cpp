#include "cli/compile.h"

#include <fmt/format.h>

#include "capture/error.h"
#include "capture/files.h"
#include "probe/launcher/child.h"
#include "probe/launcher/progress.h"
#include "probe/launcher/toolkit.h"

namespace bwprobe::cli {

void check_readable(const std::string& code) {
  read_pieces(code, [](std::string_view) { return false; });
}

std::string compile(const std::string& source, const std::vector<std::string>& flags,
                    const std::filesystem::path& output, const Options& options) {
  check_readable(source);
  const std::string nvcc = find_nvcc();
  if (const auto why = why_no_gpu(false)) throw RecordingError(*why);
  Progress(!options.quiet).say(fmt::format("compiling {} (NVCC_APPEND_FLAGS adds flags)", source));
  // nvcc hands its arguments to a shell.
  const std::string original = std::filesystem::absolute(source).lexically_normal();
  if (original.find_first_of("$`\"\\'\n,") != std::string::npos) {
    throw InputError(fmt::format(
        "nvcc cannot compile {}: its path has one of $ ` \" ' \\ or a comma; rename it", source));
  }
  std::vector<std::string> command = {nvcc, "-O3", "-lineinfo", original, "-o", output};
  command.insert(command.end(), flags.begin(), flags.end());
  if (std::string messages; !run_tool(command, messages, messages).succeeded()) {
    std::fputs(messages.c_str(), stderr);
    throw InputError(fmt::format("{} does not compile", source));
  }
  return output;
}

}  // namespace bwprobe::cli
