#pragma once

#include <cuda_runtime_api.h>

namespace bwprobe::gallery {

// As std::source_location, which clang-tidy 14 does not have.
struct Caller {
  explicit Caller(const char* in = __builtin_FILE(), int at = __builtin_LINE())
      : file(in), line(at) {}
  const char* file;
  int line;
};

// Throws std::runtime_error, naming the error and the caller's line, unless `status` is success.
void check(cudaError_t status, Caller where = Caller());

// Waits for the GPU, and throws if a launch was refused or a kernel faulted.
void finish_gpu_work(Caller where = Caller());

}  // namespace bwprobe::gallery
