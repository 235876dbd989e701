// Right: the launches between the first two clock reads are only captured, so there is nothing to
// wait for. The replays are waited for, and reported as GFLOP/s alone.
#include <chrono>
#include <cstdio>

__global__ void saxpy(float a, const float4* x, float4* y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float4 u = x[i], v = y[i];
  y[i] = make_float4(a * u.x + v.x, a * u.y + v.y, a * u.z + v.z, a * u.w + v.w);
}

static double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

int main() {
  const int quads = 1 << 24, nodes = 4, replays = 10;
  cudaStream_t stream;
  cudaStreamCreate(&stream);
  float4 *x, *y;
  cudaMalloc(&x, quads * sizeof(float4));
  cudaMalloc(&y, quads * sizeof(float4));
  cudaMemset(x, 0x3c, quads * sizeof(float4));
  cudaMemset(y, 0, quads * sizeof(float4));
  saxpy<<<quads / 256, 256, 0, stream>>>(2.0f, x, y);
  cudaStreamSynchronize(stream);

  cudaGraph_t graph;
  cudaGraphExec_t executable;
  const double build_start = now();
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  for (int node = 0; node < nodes; ++node) saxpy<<<quads / 256, 256, 0, stream>>>(2.0f, x, y);
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&executable, graph);
  std::printf("graph built in %.3f ms\n", 1e3 * (now() - build_start));
  cudaGraphLaunch(executable, stream);
  cudaStreamSynchronize(stream);

  const double replay_start = now();
  for (int replay = 0; replay < replays; ++replay) cudaGraphLaunch(executable, stream);
  cudaStreamSynchronize(stream);
  const double seconds = now() - replay_start;

  std::printf("saxpy: %.2f GFLOP/s\n", 8.0 * quads * nodes * replays / seconds / 1e9);
  return cudaGetLastError() != cudaSuccess;
}
