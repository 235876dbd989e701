#pragma once

#include <filesystem>

#include "capture/error.h"
#include "cli/options.h"

namespace bwprobe::cli {

struct CompileError : InputError {
  CompileError(const std::string& message, std::string said)
      : InputError(message), output(std::move(said)) {}
  std::string output;  // The compiler's.
};

// Says plainly if the file is missing or unreadable, before a compiler or the driver gets it.
void check_readable(const std::string& code);

// The path by which nvcc can be given the file. Throws if there is none, or no nvcc or GPU.
std::string path_for_nvcc(const std::string& source);
// Optimized, and with line tables.
std::vector<std::string> nvcc_command(const std::string& path,
                                      const std::vector<std::string>& flags,
                                      const std::filesystem::path& output);

// Gives `output`. Throws CompileError.
std::string compile(const std::string& source, const std::vector<std::string>& flags,
                    const std::filesystem::path& output, const Options& options);

}  // namespace bwprobe::cli
