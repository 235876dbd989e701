#pragma once

#include <cuda.h>
#include <cupti.h>

#include <cstdint>
#include <string>

#include "probe/failure.h"

namespace bwprobe::probe {

inline const char* remedy_for(CUptiResult result) {
  switch (result) {
    case CUPTI_ERROR_INSUFFICIENT_PRIVILEGES:
    case CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES:
      return "counters are reserved for administrators here (ERR_NVGPUCTRPERM): run as root, give "
             "the container --cap-add SYS_ADMIN, or load the nvidia module with "
             "NVreg_RestrictProfilingToAdminUsers=0";
    case CUPTI_ERROR_HARDWARE_BUSY:
    case CUPTI_ERROR_OLD_PROFILER_API_INITIALIZED:
      return "another tool holds the counters: stop it (for DCGM, `dcgmi profile --pause`)";
    case CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED:
      return "another profiler is attached to the program: run it without Nsight or torch.profiler";
#if CUDA_VERSION >= 12080
    case CUPTI_ERROR_MIG_DEVICE_NOT_SUPPORTED:
#endif
    case CUPTI_ERROR_VIRTUALIZED_DEVICE_NOT_SUPPORTED:
      return "record on a whole GPU, not a MIG slice or a virtual one";
    case CUPTI_ERROR_OUT_OF_MEMORY:
      return "counting needs some of the GPU's memory: try a smaller problem size";
    case CUPTI_ERROR_NOT_SUPPORTED:
    case CUPTI_ERROR_INVALID_DEVICE:
      return "this CUPTI does not know the GPU: build bwprobe with a newer CUDA Toolkit";
    default:
      return "";
  }
}

inline void check(CUptiResult result, const char* call) {
  if (result == CUPTI_SUCCESS) return;
  const char* name = "an unknown error";
  cuptiGetResultString(result, &name);
  throw Failure(std::string(call) + " gave " + name, remedy_for(result));
}

// Such as 27 for CUDA 12.9, and 130001 for the first update of 13.0.
inline std::uint32_t cupti_version() {
  std::uint32_t version = 0;
  check(cuptiGetVersion(&version), "cuptiGetVersion");
  return version;
}

template <class Parameters>
Parameters call_with(CUptiResult (*function)(Parameters*), Parameters filled, const char* call) {
  check(function(&filled), call);
  return filled;
}

}  // namespace bwprobe::probe

#define BWPROBE_CUPTI(function, ...) ::bwprobe::probe::check(function(__VA_ARGS__), #function)

// For a function that takes a structure. Gives that structure, with the function's results in it.
#define BWPROBE_CUPTI_WITH(function, Structure, ...) \
  ::bwprobe::probe::call_with(                       \
      function, Structure{.structSize = Structure##_STRUCT_SIZE, __VA_ARGS__}, #function)

// For parameters that have grown since CUDA 12.6. A program may bring a CUPTI that is older than
// our headers, and that refuses a size which it does not know.
#define BWPROBE_SIZE_THROUGH(parameters, field) \
  CUPTI_PROFILER_STRUCT_SIZE(decltype(parameters), field)
