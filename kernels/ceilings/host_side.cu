#include <vector>

#include "kernels/ceilings/measure.h"
#include "kernels/ceilings/timing.cuh"

namespace bwprobe::ceilings {
namespace {

constexpr size_t kTransferBytes = size_t{64} << 20;

__global__ void empty() {}

double transfer_bandwidth(void* to, const void* from) {
  return kTransferBytes / median_ns([&] {
           check(cudaMemcpyAsync(to, from, kTransferBytes, cudaMemcpyDefault, cudaStreamPerThread));
         });
}

// One half goes up while the other comes down.
double bandwidth_both_ways(char* device, char* pinned) {
  constexpr size_t kHalf = kTransferBytes / 2;
  cudaStream_t beside;
  cudaEvent_t turn;
  check(cudaStreamCreateWithFlags(&beside, cudaStreamNonBlocking));
  check(cudaEventCreateWithFlags(&turn, cudaEventDisableTiming));
  const auto order = [&](cudaStream_t first, cudaStream_t then) {
    check(cudaEventRecord(turn, first));
    check(cudaStreamWaitEvent(then, turn));
  };
  const double time = median_ns([&] {
    order(cudaStreamPerThread, beside);
    check(cudaMemcpyAsync(device, pinned, kHalf, cudaMemcpyDefault, cudaStreamPerThread));
    check(cudaMemcpyAsync(pinned + kHalf, device + kHalf, kHalf, cudaMemcpyDefault, beside));
    order(beside, cudaStreamPerThread);
  });
  check(cudaEventDestroy(turn));
  check(cudaStreamDestroy(beside));
  return kTransferBytes / time;
}

}  // namespace

void measure_host_side(Ceilings& ceilings) {
  const Memory device = device_memory(kTransferBytes);
  std::vector<char> pageable(kTransferBytes, 1);
  ceilings.pageable_upload = transfer_bandwidth(device.get(), pageable.data());
  ceilings.pageable_download = transfer_bandwidth(pageable.data(), device.get());

  char* memory = nullptr;
  check(cudaMallocHost(&memory, kTransferBytes));
  const Memory pinned(memory, cudaFreeHost);
  ceilings.pinned_upload = transfer_bandwidth(device.get(), pinned.get());
  ceilings.pinned_download = transfer_bandwidth(pinned.get(), device.get());
  ceilings.pinned_both_ways = bandwidth_both_ways(device.get(), pinned.get());

  constexpr int kLaunches = 500;
  const auto launch = [] { empty<<<1, 32, 0, cudaStreamPerThread>>>(); };
  ceilings.launch_ns = median_ns([&] {
                         for (int i = 0; i < kLaunches; ++i) launch();
                       }) /
                       kLaunches;
  ceilings.empty_kernel_ns = graph_launch_ns(kLaunches, launch);
}

}  // namespace bwprobe::ceilings
