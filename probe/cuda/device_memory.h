#pragma once

#include <cuda.h>

#include <algorithm>
#include <cstdint>
#include <stdexcept>
#include <string>

#include "probe/cuda/spans.h"

namespace bwprobe::probe {

struct DriverError : std::runtime_error {
  DriverError(CUresult code, const char* call)
      : std::runtime_error(std::string(call) + " gave " + name_of(code)), result(code) {}

  static const char* name_of(CUresult code) {
    const char* name = nullptr;
    return cuGetErrorName(code, &name) == CUDA_SUCCESS ? name : "an unknown error";
  }

  CUresult result;
};

inline void check_driver(CUresult result, const char* call) {
  if (result != CUDA_SUCCESS) throw DriverError(result, call);
}

#define BWPROBE_DRIVER(function, ...) \
  ::bwprobe::probe::check_driver(function(__VA_ARGS__), #function)

class DeviceMemory {
 public:
  enum class Kind : bool { kPlain, kManaged };

  explicit DeviceMemory(std::size_t bytes, Kind kind = Kind::kPlain) {
    bytes = std::max<std::size_t>(bytes, 1);
    kind == Kind::kPlain
        ? BWPROBE_DRIVER(cuMemAlloc, &address_, bytes)
        : BWPROBE_DRIVER(cuMemAllocManaged, &address_, bytes, CU_MEM_ATTACH_GLOBAL);
  }
  template <class T>
  explicit DeviceMemory(const std::vector<T>& values) : DeviceMemory(values.size() * sizeof(T)) {
    if (!values.empty())
      BWPROBE_DRIVER(cuMemcpyHtoD, address_, values.data(), values.size() * sizeof(T));
  }
  DeviceMemory(const DeviceMemory&) = delete;
  DeviceMemory& operator=(const DeviceMemory&) = delete;
  ~DeviceMemory() {
    // Freeing waits for the GPU, and what is thrown may be about a kernel that hangs.
    if (std::uncaught_exceptions() == 0) cuMemFree(address_);
  }

  [[nodiscard]] CUdeviceptr at(std::uint64_t offset = 0) const { return address_ + offset; }
  template <class T>
  [[nodiscard]] T* as(std::uint64_t offset = 0) const {
    return reinterpret_cast<T*>(address_ + offset);
  }

 private:
  CUdeviceptr address_ = 0;
};

// Gives reserved addresses memory, which lasts until they are unmapped.
inline void map_span(const Span& span, CUdevice device) {
  CUmemAccessDesc access{{CU_MEM_LOCATION_TYPE_DEVICE, device}, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  CUmemAllocationProp kind{};
  kind.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  kind.location = span.on_host ? CUmemLocation{CU_MEM_LOCATION_TYPE_HOST_NUMA, 0} : access.location;
  CUmemGenericAllocationHandle memory = 0;
  BWPROBE_DRIVER(cuMemCreate, &memory, span.size(), &kind, 0);
  BWPROBE_DRIVER(cuMemMap, span.start, span.size(), 0, memory, 0);
  BWPROBE_DRIVER(cuMemRelease, memory);
  BWPROBE_DRIVER(cuMemSetAccess, span.start, span.size(), &access, 1);
}

}  // namespace bwprobe::probe
