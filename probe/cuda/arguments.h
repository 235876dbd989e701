#pragma once

#include <cstring>
#include <vector>

#include "probe/cuda/launch.h"

// What a kernel is given. A digest of its numbers tells whether two runs launch the same work.

namespace bwprobe::probe {

struct Parameter {
  std::size_t index;
  std::size_t offset;
  std::size_t size;
};

inline std::vector<Parameter> parameters_of(CUfunction launched) {
  std::vector<Parameter> parameters;
  for (Parameter next{};; ++next.index) {
    if (cuFuncGetParamInfo(launched, next.index, &next.offset, &next.size) != CUDA_SUCCESS &&
        (is_function(launched) ||
         cuKernelGetParamInfo(reinterpret_cast<CUkernel>(launched), next.index, &next.offset,
                              &next.size) != CUDA_SUCCESS)) {
      return parameters;
    }
    parameters.push_back(next);
  }
}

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

// Whatever could be a pointer, also in a struct or a tensor map.
inline std::vector<std::uint64_t> words_of(const Launch& launch) {
  std::vector<std::uint64_t> words;
  for (const Parameter& parameter : parameters_of(launch.function)) {
    const char* argument = argument_of(launch, parameter);
    for (std::size_t at = 0; argument != nullptr && at + 8 <= parameter.size; at += 8)
      std::memcpy(&words.emplace_back(), argument + at, 8);
  }
  return words;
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

inline std::uint32_t digest_of(const Launch& launch) {
  return digest_of(launch, scalars_of(launch.function));
}

}  // namespace bwprobe::probe
