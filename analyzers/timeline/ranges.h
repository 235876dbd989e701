#pragma once

#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "capture/timeline.h"

namespace bwprobe {

struct Range {
  std::string path;  // The nested ranges' names, joined by '/'. Empty outside any.
  std::uint64_t declared_bytes =
      0;  // What the innermost says that a launch usefully moves, if it does.
};

// Says which NVTX ranges were open for a thread at a time. Range 0 is "none".
class RangeIndex {
 public:
  // Ranges that differ only in their digits are merged once there are more than this many.
  static constexpr std::size_t kMaxNumberedRanges = 32;
  // The domain in which a range's payload declares its useful bytes.
  static constexpr std::string_view kDeclaringDomain = "bwprobe";

  explicit RangeIndex(const Process& process);

  std::uint32_t range_at(std::uint32_t thread, Time time);
  [[nodiscard]] const std::vector<Range>& ranges() const { return ranges_; }

 private:
  struct Change {
    Time time;
    std::uint32_t range;
  };

  std::uint32_t nested(std::uint32_t outer, const std::string& name, std::uint64_t declared_bytes);

  std::vector<Range> ranges_ = {{}};
  std::map<std::tuple<std::uint32_t, std::string, std::uint64_t>, std::uint32_t> children_;
  std::unordered_map<std::uint32_t, std::vector<Change>> pushed_;  // By thread.
  std::vector<Change> started_;                                    // These hold for all threads.
};

// Whether `wanted` is a run of whole names in `path`: "b" and "a/b" are in "a/b/c".
bool path_contains(std::string_view path, std::string_view wanted);

}  // namespace bwprobe
