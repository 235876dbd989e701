// bwprobe-ceilings GPU: measures the GPU with this number or UUID, and writes one ceilings record
// to its standard output.

#include <cuda_runtime_api.h>

#include <iostream>

#include "capture/encoding.h"
#include "kernels/ceilings/measure.h"
#include "probe/cuda/describe_device.h"

namespace {

bwprobe::Device select_device(const std::string& wanted) {
  int count = 0;
  if (const cudaError_t error = cudaGetDeviceCount(&count); error != cudaSuccess) {
    throw std::runtime_error(cudaGetErrorString(error));
  }
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    bwprobe::Device device = bwprobe::probe::describe_device(ordinal);
    if (device.uuid != wanted && std::to_string(ordinal) != wanted) continue;
    cudaSetDevice(ordinal);
    return device;
  }
  throw std::runtime_error("there is no GPU " + wanted);
}

}  // namespace

int main(int argc, char** argv) try {
  bwprobe::Ceilings ceilings{select_device(argc > 1 ? argv[1] : "0")};
  bwprobe::ceilings::measure_bandwidth(ceilings);
  bwprobe::ceilings::check_conditions(ceilings);
  bwprobe::ceilings::measure_host_side(ceilings);
  std::string record;
  bwprobe::encoding::put_record(record, ceilings);
  std::cout << record;
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
