// A job that prints "<monotonic seconds> <launches a second> <launches>" ten times a second, until
// it has made its launches or a file named "stop" appears.
//
// long_job ELEMENTS LAUNCHES [graphs]

#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>

__global__ void bump(float* values) { values[blockIdx.x * blockDim.x + threadIdx.x] += 1; }

constexpr int kCallsInARound = 100;

__global__ void nothing() {}

// Nine times a round's launches.
cudaGraphExec_t make_graph() {
  cudaGraph_t graph = nullptr;
  cudaGraphCreate(&graph, 0);
  const cudaKernelNodeParams launch{reinterpret_cast<void*>(nothing), 1, 32, 0, nullptr, nullptr};
  cudaGraphNode_t last = nullptr;
  for (int i = 0; i < 9 * kCallsInARound; ++i) {
    const cudaGraphNode_t before = last;
    cudaGraphAddKernelNode(&last, graph, &before, i == 0 ? 0 : 1, &launch);
  }
  cudaGraphExec_t runnable = nullptr;
  cudaGraphInstantiate(&runnable, graph);
  return runnable;
}

double seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

int main(int count, char** arguments) {
  const auto elements = static_cast<unsigned>(std::atoll(arguments[1]));
  const long long total = std::atoll(arguments[2]);
  float* values = nullptr;
  cudaMalloc(&values, elements * sizeof(float));
  const cudaGraphExec_t graph = count > 3 ? make_graph() : nullptr;
  for (long long done = 0; done < total && access("stop", F_OK) != 0;) {
    const double start = seconds();
    const long long before = done;
    while (seconds() < start + 0.1) {
      for (int i = 0; i < kCallsInARound; ++i) bump<<<elements / 256, 256>>>(values);
      if (graph != nullptr) cudaGraphLaunch(graph, nullptr);
      if (cudaDeviceSynchronize() != cudaSuccess) return 1;
      done += graph != nullptr ? 10 * kCallsInARound : kCallsInARound;
    }
    std::printf("%.3f %.0f %lld\n", start, static_cast<double>(done - before) / (seconds() - start),
                done);
    std::fflush(stdout);
  }
}
