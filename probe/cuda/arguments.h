#pragma once

#include <cstring>
#include <vector>

#include "probe/cuda/launch.h"

// A digest of the numbers that a kernel is given, to tell whether two runs launch the same work.

namespace bwprobe::probe {

struct Scalar {
  std::size_t index;
  std::size_t offset;
  std::size_t size;
};

// Larger and smaller parameters may be structs, whose padding is not the same twice.
inline std::vector<Scalar> scalars_of(CUfunction launched) {
  std::vector<Scalar> scalars;
  for (Scalar next{};; ++next.index) {
    if (cuFuncGetParamInfo(launched, next.index, &next.offset, &next.size) != CUDA_SUCCESS &&
        (is_function(launched) ||
         cuKernelGetParamInfo(reinterpret_cast<CUkernel>(launched), next.index, &next.offset,
                              &next.size) != CUDA_SUCCESS)) {
      return scalars;
    }
    if (next.size == 4 || next.size == 8) scalars.push_back(next);
  }
}

// Never 0.
inline std::uint32_t digest_of(const Launch& launch, const std::vector<Scalar>& scalars) {
  const char* packed = nullptr;
  for (void** option = launch.extra; option != nullptr && *option != CU_LAUNCH_PARAM_END;
       option += 2) {
    if (*option == CU_LAUNCH_PARAM_BUFFER_POINTER) packed = static_cast<const char*>(option[1]);
  }
  std::uint64_t hash = launch.shared_bytes;
  for (const Scalar& scalar : scalars) {
    if (launch.parameters == nullptr && packed == nullptr) break;
    std::uint64_t value = 0;
    std::memcpy(
        &value,
        launch.parameters != nullptr ? launch.parameters[scalar.index] : packed + scalar.offset,
        scalar.size);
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
