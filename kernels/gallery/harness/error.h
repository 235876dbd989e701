#pragma once

#include <cuda_runtime_api.h>

#include <source_location>

namespace bwprobe::gallery {

// Throws std::runtime_error, naming the error and the caller's line, unless `status` is success.
void check(cudaError_t status, std::source_location where = std::source_location::current());

// Waits for the GPU, and throws if a launch was refused or a kernel faulted.
void finish_gpu_work(std::source_location where = std::source_location::current());

}  // namespace bwprobe::gallery
