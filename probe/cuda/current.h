#pragma once

#include <cuda.h>

#include <cstdint>

namespace bwprobe::probe {

inline CUcontext current_context() {
  CUcontext context = nullptr;
  cuCtxGetCurrent(&context);
  return context;
}

// Its ordinal, which is also its CUdevice.
inline std::uint32_t current_device() {
  CUdevice device = 0;
  cuCtxGetDevice(&device);
  return device;
}

}  // namespace bwprobe::probe
