#pragma once

#include <cstdint>

namespace bwprobe::probe {

// What one block of equalize.cu works on. Its copy is as aligned as it is.
struct Stretch {
  std::uint64_t address;
  std::uint64_t offset;  // In the backup.
  std::uint64_t size;
};

}  // namespace bwprobe::probe
