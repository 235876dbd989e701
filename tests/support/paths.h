#pragma once

#include <filesystem>
#include <string>

// Paths are found from the test's own file, so that a checkout can be built on one machine and
// tested in another folder on another.

namespace bwprobe::test {

inline std::filesystem::path build_path(const std::string& relative) {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path() / relative;
}

inline std::filesystem::path source_path(const std::string& relative) {
  return (build_path(BWPROBE_SOURCE_FROM_BUILD) / relative).lexically_normal();
}

// A program or library that is built for the tests.
inline std::string helper_path(const std::string& name) { return build_path("tests") / name; }

}  // namespace bwprobe::test
