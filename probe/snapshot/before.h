#pragma once

#include <cstdint>
#include <cstring>
#include <span>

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
// A warm launch often writes what is there already, or nearly, and an edit that failed to write it
// would pass. So the bytes that are only written start as the opposite of their results.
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
  for (std::size_t i = 0; i < pages.size() / 8; ++i) {
    const std::uint64_t written = spread(notes.written[i]);
    const std::uint64_t updated = written & spread(notes.read[i]);
    const std::uint64_t word =
        ((word_at(pages.data(), i) ^ written) & ~updated) | (word_at(notes.old, i) & updated);
    std::memcpy(&pages[8 * i], &word, 8);
    is_updated = is_updated || updated != 0;
  }
  return is_updated;
}

}  // namespace bwprobe::probe
