#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <string_view>

#include "probe/files/layout.h"

namespace bwprobe::files {

enum class Mark : std::uint8_t {
  kTaken,      // Of a path.
  kNotKept,    // Of a path that was too large to take.
  kHasTaken,   // Of the folder that holds a taken path.
  kTakenName,  // Of a bare name. A path with no such name in it needs no closer look.
};

// A store's file of marks, as it is mapped.
struct Marks {
  static constexpr std::size_t kSlots = kMarksBytes / sizeof(std::uint64_t) - 2;

  [[nodiscard]] bool has(Mark mark, std::string_view text) const {
    const std::uint64_t hash = hash_of(mark, text);
    return slots[place_of(hash)] == hash;
  }
  void add(Mark mark, std::string_view text) { add(hash_of(mark, text)); }
  void add_all(const Marks& other) {
    for (const std::uint64_t hash : other.slots) add(hash);
  }
  [[nodiscard]] bool is_full() const { return count > kSlots / 3 * 2; }

  std::atomic<std::uint64_t> count;
  std::atomic<std::uint64_t> bytes_kept;
  std::array<std::atomic<std::uint64_t>, kSlots> slots;

 private:
  // Not std::hash: the launcher and this library may have different C++ libraries.
  static std::uint64_t hash_of(Mark mark, std::string_view text) {
    std::uint64_t hash = 0xcbf29ce484222325;
    for (const char c : text) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001b3;
    return hash << 3 | static_cast<unsigned>(mark) << 1 | 1;
  }

  // That of this hash, or else the free one where it belongs.
  [[nodiscard]] std::size_t place_of(std::uint64_t hash) const {
    std::size_t at = hash % kSlots;
    while (slots[at] != 0 && slots[at] != hash) at = (at + 1) % kSlots;
    return at;
  }

  void add(std::uint64_t hash) {
    for (std::uint64_t found = 0; count < kSlots / 4 * 3 && found != hash;) {
      found = 0;
      if (!slots[place_of(hash)].compare_exchange_strong(found, hash)) continue;
      ++count;
      return;
    }
  }
};

}  // namespace bwprobe::files
