#pragma once

#include <algorithm>
#include <optional>
#include <span>

#include "capture/followed_work.h"
#include "probe/addresses/footprint.h"

namespace bwprobe::probe {

// What one parameter was in a launch that was watched, and is in a like one.
struct MovedPointer {
  std::uint64_t before = 0;
  std::uint64_t now = 0;  // 0 if it points nowhere.
};

// Where the like launch touches memory. Empty unless each extent is much of a buffer that clearly
// belongs to one pointer, or to several that moved together.
inline std::optional<std::vector<Extent>> moved_extents(std::vector<Extent> extents,
                                                        std::span<const MovedPointer> pointers) {
  for (Extent& extent : extents) {
    const MovedPointer* base = nullptr;
    for (const MovedPointer& one : pointers) {
      if (one.before < extent.address + kSectorBytes &&
          (base == nullptr || one.before > base->before))
        base = &one;
    }
    const bool is_dense = extent.size <= extent.bytes + extent.size / 20 + kSectorBytes;
    // A view may take a half or a third of each row.
    const bool is_one_buffer = extent.size <= 4 * extent.bytes + kSectorBytes;
    if (!is_one_buffer || base == nullptr || base->now == 0 ||
        extent.address > base->before + std::min(Extent::kMostPastPointer, extent.size / 8))
      return std::nullopt;
    const std::uint64_t shift = base->now - base->before;
    const auto moves_otherwise = [&](const MovedPointer& one) {
      // The views of one buffer's rows begin side by side, and its first sample may miss some.
      const std::uint64_t reach = is_dense ? 0 : Extent::kMostPastPointer;
      return one.before + reach >= base->before && one.before < extent.end() &&
             one.now - one.before != shift;
    };
    if (std::ranges::any_of(pointers, moves_otherwise)) return std::nullopt;
    extent.address += shift;
  }
  std::ranges::sort(extents, {}, &Extent::address);
  const auto overlap = [](const Extent& one, const Extent& next) {
    return one.end() > next.address;
  };
  if (std::ranges::adjacent_find(extents, overlap) != extents.end()) return std::nullopt;
  return extents;
}

}  // namespace bwprobe::probe
