#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace bwprobe::probe {

// Whether a source file belongs to the compiler, the CUDA Toolkit, Python or a system library, so
// that pointing at it would not help.
inline bool is_library_source(std::string_view file) {
  static constexpr auto kParts = std::to_array<std::string_view>(
      {"/usr/include/", "/include/c++/", "-linux/include/", "/bin/../include/", "/include/crt/",
       "/include/cccl/", "/cuda/include/", "/nvtx3/", "tmpxft_", ".cudafe1.", "/sysdeps/", "/csu/",
       "/nptl/", "/libstdc++-v3/", "/lib/python3", "<timeit-src>", "<frozen "});
  return std::ranges::any_of(
      kParts, [&](std::string_view part) { return file.find(part) != std::string_view::npos; });
}

}  // namespace bwprobe::probe
