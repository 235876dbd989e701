#pragma once

#include <sanitizer_patching.h>

#define PATCH(name, ...)                                        \
  extern "C" __device__ __noinline__ SanitizerPatchResult name( \
      void* user_data, [[maybe_unused]] uint64_t pc, __VA_ARGS__)

// Passes each bulk copy to `note`, as an address, a size and flags. They give their size in units
// of 16 bytes, a load in the low half of a word.
#define BULK_PATCHES(note)                                                                     \
  PATCH(bwprobe_bulk_load, uint64_t source, uint32_t, uint32_t, uint32_t size_and_mask,        \
        uint32_t) {                                                                            \
    note(user_data, source, 16 * (size_and_mask & 0xffff), SANITIZER_MEMORY_DEVICE_FLAG_READ); \
    return SANITIZER_PATCH_SUCCESS;                                                            \
  }                                                                                            \
  PATCH(bwprobe_bulk_store, uint64_t destination, uint32_t, uint32_t size) {                   \
    note(user_data, destination, 16 * size, SANITIZER_MEMORY_DEVICE_FLAG_WRITE);               \
    return SANITIZER_PATCH_SUCCESS;                                                            \
  }                                                                                            \
  PATCH(bwprobe_bulk_reduction, uint64_t destination, uint32_t, uint32_t size) {               \
    note(user_data, destination, 16 * size,                                                    \
         SANITIZER_MEMORY_DEVICE_FLAG_READ | SANITIZER_MEMORY_DEVICE_FLAG_WRITE);              \
    return SANITIZER_PATCH_SUCCESS;                                                            \
  }
