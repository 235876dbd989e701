// Right: the events are on another stream than the kernels, but the legacy default stream orders
// itself against every blocking stream.
#include <array>
#include <iostream>

__global__ void absolute(int4* chunk) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const int4 v = chunk[i];
  chunk[i] = make_int4(abs(v.x), abs(v.y), abs(v.z), abs(v.w));
}

int main() {
  constexpr int chunkLength = 1 << 24;
  struct Lane {
    cudaStream_t stream;
    int4* chunk;
  };
  std::array<Lane, 2> lanes;
  for (Lane& lane : lanes) {
    cudaStreamCreate(&lane.stream);
    cudaMalloc(&lane.chunk, chunkLength * sizeof(int4));
    cudaMemset(lane.chunk, 0xf0, chunkLength * sizeof(int4));
    absolute<<<chunkLength / 256, 256, 0, lane.stream>>>(lane.chunk);
  }
  cudaEvent_t start, stop;
  cudaEventCreate(&start);
  cudaEventCreate(&stop);

  cudaEventRecord(start, 0);
  for (int pass = 0; pass < 15; ++pass) {
    for (Lane& lane : lanes) absolute<<<chunkLength / 256, 256, 0, lane.stream>>>(lane.chunk);
  }
  cudaEventRecord(stop, 0);
  cudaEventSynchronize(stop);

  float elapsed = 0;
  cudaEventElapsedTime(&elapsed, start, stop);
  std::cout << "Time for both streams (ms): " << elapsed << std::endl;
  return cudaGetLastError() != cudaSuccess;
}
