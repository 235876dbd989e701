#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

// What this machine has of CUDA.

namespace bwprobe {

// Where a CUDA Toolkit, or NVIDIA's Python packages, may be: first what the environment names, then
// the usual places under `system_root`, newest first.
std::vector<std::filesystem::path> toolkit_roots(const std::filesystem::path& system_root = "/");

// The first library with this file name in one of the `roots`.
std::optional<std::filesystem::path> find_in_toolkits(
    const std::filesystem::path& name, const std::vector<std::filesystem::path>& roots);

// Moves to the front the roots that have a library of this name, such as libcupti.so.13, and pip's
// folders for its major version.
void prefer_version_of(const std::filesystem::path& name,
                       std::vector<std::filesystem::path>& roots);

// The nvcc on PATH or in a Toolkit. Throws InputError if there is none.
std::string find_nvcc();

// As CUDA_VERSION; 0 without a driver.
std::uint32_t driver_version();

// Why CUDA cannot be used here, if that is so. Starting the driver takes a moment, so without
// `start_driver` only its presence is checked.
std::optional<std::string> why_no_gpu(bool start_driver);

}  // namespace bwprobe
