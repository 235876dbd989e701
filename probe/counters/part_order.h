#pragma once

#include <bit>
#include <optional>

#include "capture/basics.h"

// A kernel that cannot be replayed is counted over several launches, one part of the metrics in
// each. Changing the profiler from one part to another is slow, so the kernels take each part
// together.

namespace bwprobe::probe {

using Parts = unsigned;  // A bit for each.

inline constexpr Time kTimeToChangeParts = 150'000'000;

struct ProfilerState {
  std::size_t part = 0;  // That it is set up for.
  Time idle = 0;         // Since it last counted.
  Parts wanted_by_others = 0;
};

// The part to count at this launch, which is one of `launches_left`. Empty to let it pass.
inline std::optional<std::size_t> part_to_count(Parts missing, std::size_t launches_left,
                                                const ProfilerState& profiler) {
  const Parts current = 1U << profiler.part;
  if ((missing & current) != 0) return profiler.part;
  const bool can_wait = launches_left > static_cast<std::size_t>(std::popcount(missing));
  if (can_wait && (profiler.wanted_by_others & current) != 0 && profiler.idle < kTimeToChangeParts)
    return std::nullopt;
  return std::countr_zero(missing);
}

}  // namespace bwprobe::probe
