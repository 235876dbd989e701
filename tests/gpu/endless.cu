// A job that goes on until a file named "stop" appears, and then checks every round's work. Its
// argument says how it launches or marks a round: plain, graph, profiler or range.

#include <nvtx3/nvToolsExt.h>
#include <unistd.h>

#include <cstdio>
#include <fstream>
#include <string_view>
#include <vector>

// Not every Toolkit has their header.
extern "C" cudaError_t cudaProfilerStart();
extern "C" cudaError_t cudaProfilerStop();

constexpr unsigned kCount = 1 << 22;
constexpr unsigned kStride = 16;

__global__ void count_up(unsigned* cells) {
  cells[(blockIdx.x * blockDim.x + threadIdx.x) * kStride] += 1;
}

int main(int, char** arguments) {
  const std::string_view mode = arguments[1];
  unsigned* cells = nullptr;
  std::vector<unsigned> result(std::size_t{kCount} * kStride);
  const std::size_t bytes = result.size() * sizeof(unsigned);
  cudaMalloc(&cells, bytes);
  cudaMemset(cells, 0, bytes);
  cudaStream_t stream = nullptr;
  cudaStreamCreate(&stream);
  const cudaLaunchConfig_t shape{kCount / 256, 256, 0, stream, nullptr, 0};
  const auto launch = [&] { cudaLaunchKernelEx(&shape, count_up, cells); };
  cudaGraphExec_t graph = nullptr;
  if (mode == "graph") {
    cudaGraph_t captured = nullptr;
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    launch();
    cudaStreamEndCapture(stream, &captured);
    cudaGraphInstantiate(&graph, captured);
  }
  constexpr unsigned kMarkedFrom = 2000;
  constexpr unsigned kMarkedRounds = 50;
  std::ofstream("ready") << "yes";
  unsigned rounds = 0;
  for (; access("stop", F_OK) != 0; ++rounds) {
    if (rounds == kMarkedFrom && mode == "profiler") cudaProfilerStart();
    if (rounds == kMarkedFrom && mode == "range") nvtxRangePushA("epoch");
    graph != nullptr ? void(cudaGraphLaunch(graph, stream)) : launch();
    cudaStreamSynchronize(stream);
    if (rounds + 1 == kMarkedFrom + kMarkedRounds && mode == "profiler") cudaProfilerStop();
    if (rounds + 1 == kMarkedFrom + kMarkedRounds && mode == "range") nvtxRangePop();
  }
  cudaMemcpy(result.data(), cells, bytes, cudaMemcpyDeviceToHost);
  for (std::size_t i = 0; i < result.size(); ++i) {
    if (result[i] != (i % kStride == 0 ? rounds : 0)) return 1;
  }
  std::puts("unharmed");
}
