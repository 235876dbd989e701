// A graph clears, scales and adds in three nodes; the twin's graph has one kernel for the formula.
#include "kernels.h"

__global__ void update(const float4* force, const float4* drag, float4* change) {
  change[thread_index()] = plus(times(force[thread_index()], 0.5f), drag[thread_index()]);
}

int main(int argc, char** argv) {
  float4 *force = on_gpu<float4>(kVectors), *drag = on_gpu<float4>(kVectors);
  float4 *half = on_gpu<float4>(kVectors), *change = on_gpu<float4>(kVectors);
  int* flags = on_gpu<int>(1 << 12);
  cudaStream_t stream = cudaStreamPerThread;
  cudaGraph_t graph;
  cudaGraphExec_t runnable;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  cudaMemsetAsync(flags, 0, sizeof(int) << 12, stream);
  if (is_good(argc, argv)) {
    update<<<kBlocks, kThreads, 0, stream>>>(force, drag, change);
  } else {
    scale<<<kBlocks, kThreads, 0, stream>>>(force, half, 0.5f);
    add<<<kBlocks, kThreads, 0, stream>>>(half, drag, change);
  }
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&runnable, graph);
  report([&] { cudaGraphLaunch(runnable, nullptr); });
}
