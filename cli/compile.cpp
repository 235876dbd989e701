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

std::string path_for_nvcc(const std::string& source) {
  check_readable(source);
  find_nvcc();
  if (const auto why = why_no_gpu(false)) throw RecordingError(*why);
  // nvcc hands its arguments to a shell.
  std::string path = std::filesystem::absolute(source).lexically_normal();
  if (path.find_first_of("$`\"\\'\n,") != std::string::npos) {
    throw InputError(fmt::format(
        "nvcc cannot compile {}: its path has one of $ ` \" ' \\ or a comma; rename it", source));
  }
  return path;
}

std::vector<std::string> nvcc_command(const std::string& path,
                                      const std::vector<std::string>& flags,
                                      const std::filesystem::path& output) {
  std::vector<std::string> command = {find_nvcc(), "-O3", "-lineinfo", path, "-o", output};
  command.insert(command.end(), flags.begin(), flags.end());
  return command;
}

std::string compile(const std::string& source, const std::vector<std::string>& flags,
                    const std::filesystem::path& output, const Options& options) {
  const std::string path = path_for_nvcc(source);
  Progress(!options.quiet).say(fmt::format("compiling {} (NVCC_APPEND_FLAGS adds flags)", source));
  if (std::string messages;
      !run_tool(nvcc_command(path, flags, output), messages, messages).succeeded())
    throw CompileError(fmt::format("{} does not compile", source), messages);
  return output;
}

}  // namespace bwprobe::cli
