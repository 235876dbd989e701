#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <array>
#include <memory>
#include <stdexcept>

namespace bwprobe::ceilings {

inline void check(cudaError_t result) {
  if (result != cudaSuccess) throw std::runtime_error(cudaGetErrorString(result));
}

using Memory = std::unique_ptr<char, cudaError_t (*)(void*)>;

inline Memory device_memory(size_t bytes) {
  char* memory = nullptr;
  check(cudaMalloc(&memory, bytes));
  return {memory, cudaFree};
}

// The median of a few timings, in nanoseconds, of the work that `queue` gives the per-thread
// stream.
template <class Queue>
double median_ns(Queue queue) {
  cudaEvent_t start;
  cudaEvent_t stop;
  check(cudaEventCreate(&start));
  check(cudaEventCreate(&stop));
  queue();
  std::array<float, 3> milliseconds;
  for (float& time : milliseconds) {
    check(cudaEventRecord(start, cudaStreamPerThread));
    queue();
    check(cudaEventRecord(stop, cudaStreamPerThread));
    check(cudaEventSynchronize(stop));
    check(cudaEventElapsedTime(&time, start, stop));
  }
  check(cudaGetLastError());
  check(cudaEventDestroy(start));
  check(cudaEventDestroy(stop));
  std::ranges::sort(milliseconds);
  return 1e6 * milliseconds[1];
}

// The time of one launch among `repeats` in a graph, where the host cannot hold them up.
template <class Launch>
double graph_launch_ns(int repeats, Launch launch) {
  cudaGraph_t graph;
  cudaGraphExec_t runnable;
  check(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeRelaxed));
  for (int i = 0; i < repeats; ++i) launch();
  check(cudaStreamEndCapture(cudaStreamPerThread, &graph));
  check(cudaGraphInstantiate(&runnable, graph));
  const double time = median_ns([&] { check(cudaGraphLaunch(runnable, cudaStreamPerThread)); });
  check(cudaGraphExecDestroy(runnable));
  check(cudaGraphDestroy(graph));
  return time / repeats;
}

}  // namespace bwprobe::ceilings
