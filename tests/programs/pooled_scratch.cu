// The pageable upload and download happen once, outside the timed loop, and the allocations inside
// it are served from the stream-ordered pool. Its one fault is that the two passes could be one.
#include <chrono>
#include <cstdint>
#include <iostream>
#include <vector>

constexpr int kQuads = 1 << 24;
constexpr std::size_t kBytes = kQuads * sizeof(float4);

__global__ void scale(const float4* in, float4* out, float factor) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float4 v = in[i];
  out[i] = make_float4(factor * v.x, factor * v.y, factor * v.z, factor * v.w);
}

void iterate(float4* state, cudaStream_t stream) {
  float4* scratch;
  cudaMallocAsync(&scratch, kBytes, stream);
  scale<<<kQuads / 256, 256, 0, stream>>>(state, scratch, 2.0f);
  scale<<<kQuads / 256, 256, 0, stream>>>(scratch, state, 0.5f);
  cudaFreeAsync(scratch, stream);
}

int main() {
  // By default the pool gives its memory back at every synchronisation.
  cudaMemPool_t pool;
  cudaDeviceGetDefaultMemPool(&pool, 0);
  std::uint64_t keep_bytes = UINT64_MAX;
  cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep_bytes);

  std::vector<float> host(4 * kQuads, 3.0f);
  cudaStream_t stream;
  cudaStreamCreate(&stream);
  float4* state;
  cudaMalloc(&state, kBytes);
  cudaMemcpy(state, host.data(), kBytes, cudaMemcpyHostToDevice);
  iterate(state, stream);
  cudaStreamSynchronize(stream);

  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < 100; ++i) iterate(state, stream);
  cudaStreamSynchronize(stream);
  const std::chrono::duration<double, std::milli> total = std::chrono::steady_clock::now() - start;

  cudaMemcpy(host.data(), state, kBytes, cudaMemcpyDeviceToHost);
  std::cout << "100 iterations: " << total.count() << " ms (" << total.count() / 100
            << " ms each)\n";
  return cudaGetLastError() != cudaSuccess || host.back() != 3.0f;
}
