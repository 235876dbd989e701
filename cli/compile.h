#pragma once

#include <filesystem>

#include "cli/options.h"

namespace bwprobe::cli {

// Optimized, and with line tables. Gives `output`. Shows nvcc's errors, and throws InputError.
std::string compile(const std::string& source, const std::vector<std::string>& flags,
                    const std::filesystem::path& output, const Options& options);

}  // namespace bwprobe::cli
