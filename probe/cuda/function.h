#pragma once

#include <cuda.h>

#include <vector>

// What the driver tells of a kernel.

namespace bwprobe::probe {

// The runtime launches context-independent kernel handles in a function's place.
inline bool is_function(CUfunction launched) {
  CUmodule module = nullptr;
  return cuFuncGetModule(&module, launched) == CUDA_SUCCESS;
}

inline CUfunction as_function(CUfunction launched) {
  if (launched != nullptr && !is_function(launched)) {
    cuKernelGetFunction(&launched, reinterpret_cast<CUkernel>(launched));
  }
  return launched;
}

// Loads it, if that was put off.
inline CUmodule module_of(CUfunction launched) {
  CUfunction function = as_function(launched);
  CUmodule module = nullptr;
  cuFuncLoad(function);
  cuFuncGetModule(&module, function);
  return module;
}

// Empty if it is no kernel. A callback's own symbolName then points anywhere.
inline const char* name_of(CUfunction launched) {
  const char* name = nullptr;
  if (launched != nullptr && cuFuncGetName(&name, launched) != CUDA_SUCCESS)
    cuKernelGetName(&name, reinterpret_cast<CUkernel>(launched));
  return name == nullptr ? "" : name;
}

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

}  // namespace bwprobe::probe
