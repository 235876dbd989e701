#pragma once

#include <span>

#include "capture/replay.h"

namespace bwprobe::replay {

// What mapped memory holds where nothing was saved. As a float it is huge, so an edit that reads it
// shows.
inline constexpr unsigned char kFiller = 0xfe;

// Memory on the GPU, with its copies. All four addresses are the same modulo 8.
struct Stretch {
  std::uint64_t address;  // In the program.
  std::uint64_t size;
  std::uint64_t live;
  std::uint64_t before = 0;  // 0 if it was not saved, and holds the filler.
  std::uint64_t after = 0;   // 0 if the original does not write it.
};

struct Compared {
  Difference difference;
  std::uint64_t digest;  // Of the values that differ.
};

Compared compare(std::span<const Stretch> stretches, const Tolerance& tolerance);

}  // namespace bwprobe::replay
