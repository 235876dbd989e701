#pragma once

#include <algorithm>
#include <cstring>
#include <span>

#include "probe/snapshot/watch.h"

namespace bwprobe::probe {

// What the patch noted of whole pages.
struct Notes {
  const std::uint8_t* read;  // A bit for each byte, as in the next.
  const std::uint8_t* written;
  const char* old;
};

// Turns what whole pages hold after the launch into what a replay should start from. Gives whether
// any byte was read and then written.
//
// A warm launch often writes what the one before it left there, and an edit that failed to write
// would pass. So a page of such results gets their opposites.
inline bool undo_launch(std::span<char> pages, const Notes& notes) {
  const auto spread = [](std::uint64_t bits) {
    const std::uint64_t own = bits * 0x0101010101010101 & 0x8040201008040201;
    return ((own + 0x7f7f7f7f7f7f7f7f) >> 7 & 0x0101010101010101) * 0xff;
  };
  const auto word_at = [](const char* bytes, std::size_t index) {
    std::uint64_t word = 0;
    std::memcpy(&word, bytes + 8 * index, 8);
    return word;
  };
  bool is_updated = false;
  for (std::size_t first = 0; first < pages.size() / 8; first += kPageBytes / 8) {
    const auto only_written = [&](std::size_t i) {
      return spread(notes.written[i] & ~notes.read[i] & 0xffU);
    };
    bool is_stale = true;
    for (std::size_t i = first; i < first + kPageBytes / 8 && is_stale; ++i)
      is_stale = ((word_at(pages.data(), i) ^ word_at(notes.old, i)) & only_written(i)) == 0;
    for (std::size_t i = first; i < first + kPageBytes / 8; ++i) {
      const std::uint64_t written = spread(notes.written[i]);
      std::uint64_t word =
          (word_at(pages.data(), i) & ~written) | (word_at(notes.old, i) & written);
      if (is_stale) word ^= only_written(i);
      std::memcpy(&pages[8 * i], &word, 8);
      is_updated = is_updated || (notes.written[i] & notes.read[i]) != 0;
    }
  }
  return is_updated;
}

}  // namespace bwprobe::probe
