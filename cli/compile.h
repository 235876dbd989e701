#pragma once

#include <filesystem>

#include "cli/options.h"

namespace bwprobe::cli {

// Says plainly if the file is missing or unreadable, before a compiler or the driver gets it.
void check_readable(const std::string& code);

// Optimized, and with line tables. Gives `output`. Shows nvcc's errors, and throws InputError.
std::string compile(const std::string& source, const std::vector<std::string>& flags,
                    const std::filesystem::path& output, const Options& options);

}  // namespace bwprobe::cli
