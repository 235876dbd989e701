// Wrong: each worker thread keeps the best of ten omp_get_wtime() spans, and waits for its stream
// only after the span has ended.
#include <omp.h>

#include <algorithm>
#include <cstdio>

constexpr int kQuads = 1 << 24;

__global__ void invert(uint4* shard) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const uint4 bits = shard[i];
  shard[i] = make_uint4(~bits.x, ~bits.y, ~bits.z, ~bits.w);
}

int main() {
  int failures = 0;
#pragma omp parallel num_threads(2) reduction(+ : failures)
  {
    cudaStream_t stream;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    uint4* shard;
    cudaMalloc(&shard, kQuads * sizeof(uint4));
    cudaMemsetAsync(shard, 0x5a, kQuads * sizeof(uint4), stream);
    invert<<<kQuads / 256, 256, 0, stream>>>(shard);
    cudaStreamSynchronize(stream);
#pragma omp barrier

    double best = 1e30;
    for (int trial = 0; trial < 10; ++trial) {
      const double start = omp_get_wtime();
      invert<<<kQuads / 256, 256, 0, stream>>>(shard);
      best = std::min(best, omp_get_wtime() - start);
      cudaStreamSynchronize(stream);
    }
    std::printf("worker %d: best of 10 = %.4e s\n", omp_get_thread_num(), best);
    failures += cudaGetLastError() != cudaSuccess;
  }
  return failures;
}
