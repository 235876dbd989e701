#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "capture/basics.h"

namespace bwprobe::probe {

// A kernel's line table. Reading it is the one use of CUPTI that can share a process with the
// Sanitizer API, as it collects nothing.
class SourceLines {
 public:
  SourceLines(std::string_view cubin, std::string function, std::uint64_t size);

  // Empty without -lineinfo. An instruction inlined from the Toolkit's headers, such as __ldg or
  // atomicAdd, is given the nearest line of the program's own.
  [[nodiscard]] Location at(std::uint64_t offset) const;

  [[nodiscard]] Location exactly_at(std::uint64_t offset) const;

 private:
  std::string_view cubin_;  // Empty if it has no line table.
  std::string function_;
  std::uint64_t size_;
};

}  // namespace bwprobe::probe
