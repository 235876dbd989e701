#pragma once

#include <cstdint>

namespace bwprobe::guest {

// The loaded executable or library that holds a code address.
struct Module {
  const char* path = nullptr;  // Empty for the executable; null for code in no file.
  std::uintptr_t base = 0;

  // NVIDIA's or ours: what happens there is not the program's doing.
  [[nodiscard]] bool is_tooling() const;
};

Module module_of(std::uintptr_t address);

}  // namespace bwprobe::guest
