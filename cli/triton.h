#pragma once

#include <filesystem>

#include "analyzers/replay/verdict.h"

// Compiling an edit of a Triton kernel for a saved launch.

namespace bwprobe::cli {

// As in SavedLaunch. Empty unless Triton's cache on this machine has the launch's code.
std::vector<std::string> find_triton_parameters(const SavedLaunch& launch);

// All that the compiled code depends on. Throws InputError if the launch is not Triton's.
std::string triton_request(const Trial& trial, const SavedLaunch& saved,
                           const std::vector<SavedBuffer>& buffers);
std::vector<std::string> triton_command(const std::string& request,
                                        const std::filesystem::path& cubin);
// Triton chooses the block and the shared memory, and places the barriers itself.
void take_triton_launch(const std::filesystem::path& cubin, Candidate& candidate);

}  // namespace bwprobe::cli
