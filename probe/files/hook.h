#pragma once

#include <dlfcn.h>

#include <atomic>
#include <cstdint>

// Hooks are defined under names of their own, and given libc's for the linker. So they need not
// agree with headers that differ between versions of libc, and that rename some calls.

namespace bwprobe::files {

// The definition that one of our hooks stands in front of.
class Next {
 public:
  constexpr explicit Next(const char* name) : name_(name) {}

  template <class Function>
  Function* as() {
    if (address_ == nullptr) address_ = dlsym(RTLD_NEXT, name_);
    return reinterpret_cast<Function*>(address_.load());
  }

 private:
  const char* name_;
  std::atomic<void*> address_ = nullptr;
};

}  // namespace bwprobe::files

// Defines `hook_NAME`, and `next_NAME`. That is looked up at load, since dlsym is not safe in every
// place that a hook is called from, and clears dlerror().
#define BWPROBE_HOOK(Result, name, ...)                                                         \
  static constinit ::bwprobe::files::Next next_##name(#name);                                   \
  __attribute__((constructor)) static void find_##name() {                                      \
    if (next_##name.as<void()>() == nullptr) dlerror();                                         \
  }                                                                                             \
  extern "C" __attribute__((visibility("default"))) Result hook_##name(__VA_ARGS__) asm(#name); \
  Result hook_##name(__VA_ARGS__)

#define BWPROBE_NEXT(name) next_##name.as<decltype(hook_##name)>()
