#pragma once

#include <dlfcn.h>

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

// A function or variable of the program's, or of a library that it has loaded. Null if none has it.
template <class Symbol>
Symbol* symbol(const char* name) {
  return reinterpret_cast<Symbol*>(dlsym(RTLD_DEFAULT, name));
}

}  // namespace bwprobe::guest
