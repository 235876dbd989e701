#pragma once

#include <cstdint>

// What the snapshot's patch notes of one launch. Each buffer of the program has a place in one
// range of offsets, by which the arrays are indexed.

namespace bwprobe::probe {

inline constexpr std::uint64_t kPageBytes = 32 << 10;

struct Watched {
  std::uint64_t start;
  std::uint64_t end;
  std::uint64_t offset;  // Of `start`, with which it shares its place in a page.
};

struct Watch {
  const Watched* buffers;  // By address.
  std::uint32_t count;
  std::uint32_t has_atomics;
  std::uint8_t* touched_pages;
  std::uint8_t* written_pages;
  // These three are managed memory, which takes room only where it is used.
  std::uint32_t* read;     // A bit for each byte that was read before it was written.
  std::uint32_t* written;  // A bit for each byte.
  std::uint8_t* old;       // What the written bytes were.
};

}  // namespace bwprobe::probe
