#pragma once

#include <cuda_runtime_api.h>

#include <stdexcept>

#include "probe/cuda/describe_device.h"

namespace bwprobe::ceilings {

// Makes the GPU with this number or UUID the current one.
inline Device select_device(const std::string& wanted) {
  int count = 0;
  if (const cudaError_t error = cudaGetDeviceCount(&count); error != cudaSuccess) {
    throw std::runtime_error(cudaGetErrorString(error));
  }
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    Device device = probe::describe_device(ordinal);
    if (device.uuid != wanted && std::to_string(ordinal) != wanted) continue;
    cudaSetDevice(ordinal);
    return device;
  }
  throw std::runtime_error("there is no GPU " + wanted);
}

}  // namespace bwprobe::ceilings
