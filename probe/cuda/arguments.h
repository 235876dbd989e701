#pragma once

#include <cstring>
#include <vector>

#include "probe/cuda/launch.h"

// What a kernel is given. A digest of its numbers tells whether two processes launch the same work.

namespace bwprobe::probe {

// Larger and smaller parameters may be structs, whose padding is not the same twice.
inline std::vector<Parameter> scalars_of(CUfunction launched) {
  std::vector<Parameter> scalars = parameters_of(launched);
  std::erase_if(scalars, [](const Parameter& one) { return one.size != 4 && one.size != 8; });
  return scalars;
}

// Null if the launch gives no arguments.
inline const char* argument_of(const Launch& launch, const Parameter& parameter) {
  if (launch.parameters != nullptr)
    return static_cast<const char*>(launch.parameters[parameter.index]);
  for (void** option = launch.extra; option != nullptr && *option != CU_LAUNCH_PARAM_END;
       option += 2) {
    if (*option == CU_LAUNCH_PARAM_BUFFER_POINTER)
      return static_cast<const char*>(option[1]) + parameter.offset;
  }
  return nullptr;
}

// Never 0.
inline std::uint32_t digest_of(const Launch& launch, const std::vector<Parameter>& scalars) {
  std::uint64_t hash = launch.shared_bytes;
  for (const Parameter& scalar : scalars) {
    const char* argument = argument_of(launch, scalar);
    if (argument == nullptr) break;
    std::uint64_t value = 0;
    std::memcpy(&value, argument, scalar.size);
    const bool may_be_address = value >> 32 != 0 && value >> 57 == 0;
    hash = (hash ^ (may_be_address ? 0 : value)) * 0x9e3779b97f4a7c15 + 1;
    hash ^= hash >> 29;
  }
  return static_cast<std::uint32_t>(hash >> 40) + 1;
}

}  // namespace bwprobe::probe
