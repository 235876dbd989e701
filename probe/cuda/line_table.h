#pragma once

#include <map>
#include <string_view>

#include "capture/outline.h"

namespace bwprobe::probe {

// The source lines of a function and its callees. CUPTI would give only the innermost line of
// inlined code, which for an atomic or a half's conversion is in the Toolkit's headers. The table
// also says where that code was called, by an extension of NVIDIA's to DWARF 2.
class LineTable {
 public:
  LineTable(std::string_view cubin, std::string_view function);

  // The innermost line that is the program's own or, failing that, the innermost. Empty without
  // -lineinfo.
  [[nodiscard]] Location at(std::uint64_t offset) const;
  [[nodiscard]] std::vector<CodePlace> places() const;

 private:
  std::map<std::uint64_t, CodePlace> places_;  // By the offset from which each holds.
};

}  // namespace bwprobe::probe
