#include "kernels/gallery/harness/error.h"

#include <fmt/core.h>

#include <stdexcept>

namespace bwprobe::gallery {

void check(cudaError_t status, Caller where) {
  if (status == cudaSuccess) return;
  throw std::runtime_error(fmt::format("{} ({}) at {}:{}", cudaGetErrorString(status),
                                       cudaGetErrorName(status), where.file, where.line));
}

void finish_gpu_work(Caller where) {
  check(cudaGetLastError(), where);
  check(cudaDeviceSynchronize(), where);
}

}  // namespace bwprobe::gallery
