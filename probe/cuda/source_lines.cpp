#include "probe/cuda/source_lines.h"

#include <cupti_pcsampling.h>

#include <cstdlib>
#include <memory>

#include "capture/library_code.h"
#include "probe/cuda/cubin.h"

namespace bwprobe::probe {

SourceLines::SourceLines(std::string_view cubin, std::string function, std::uint64_t size)
    : function_(std::move(function)), size_(size) {
  if (has_line_table(cubin)) cubin_ = cubin;
}

Location SourceLines::at(std::uint64_t offset) const {
  constexpr std::uint64_t kInstructionBytes = 16;
  constexpr std::uint64_t kFarthest = 8 * kInstructionBytes;
  Location exact = exactly_at(offset);
  if (!is_library_source(exact.file)) return exact;
  // Before is tried first: the address was worked out there, on the caller's line.
  for (std::uint64_t distance = kInstructionBytes; distance <= kFarthest;
       distance += kInstructionBytes) {
    for (const std::uint64_t near : {offset - distance, offset + distance}) {
      Location location = exactly_at(near);
      if (location.has_line() && !is_library_source(location.file)) return location;
    }
  }
  return exact;
}

Location SourceLines::exactly_at(std::uint64_t offset) const {
  if (cubin_.empty() || offset >= size_) return {};
  CUpti_GetSassToSourceCorrelationParams query{.size = CUpti_GetSassToSourceCorrelationParamsSize,
                                               .cubin = cubin_.data(),
                                               .functionName = function_.c_str(),
                                               .cubinSize = cubin_.size(),
                                               .pcOffset = offset};
  if (cuptiGetSassToSourceCorrelation(&query) != CUPTI_SUCCESS) return {};
  const std::unique_ptr<char, decltype(&std::free)> name(query.fileName, std::free);
  const std::unique_ptr<char, decltype(&std::free)> directory(query.dirName, std::free);
  if (!name) return {};
  std::string file = name.get();
  if (!file.starts_with('/') && directory && *directory != 0) file = directory.get() + ("/" + file);
  return {.file = file, .line = query.lineNumber};
}

}  // namespace bwprobe::probe
