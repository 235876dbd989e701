// Right: each thread waits for its own stream. The other threads' launches, which fall inside its
// span and are still running when it ends, are not what it times.
#include <chrono>
#include <cstdio>
#include <future>
#include <vector>

constexpr int kQuads = 1 << 24;

__global__ void age(uint4* entries) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const uint4 e = entries[i];
  entries[i] = make_uint4(e.x + 1, e.y + 1, e.z + 1, e.w + 1);
}

double time_ageing(uint4* entries, int launches) {
  const auto launch = [=] { age<<<kQuads / 256, 256, 0, cudaStreamPerThread>>>(entries); };
  launch();
  cudaStreamSynchronize(cudaStreamPerThread);

  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < launches; ++i) launch();
  cudaStreamSynchronize(cudaStreamPerThread);
  const auto stop = std::chrono::steady_clock::now();
  return std::chrono::duration<double, std::milli>(stop - start).count();
}

int main() {
  std::vector<uint4*> tables(3);
  for (uint4*& table : tables) {
    cudaMalloc(&table, kQuads * sizeof(uint4));
    cudaMemset(table, 0, kQuads * sizeof(uint4));
  }
  cudaDeviceSynchronize();

  std::vector<std::future<double>> times;
  for (int t = 0; t < 3; ++t) {
    times.push_back(std::async(std::launch::async, time_ageing, tables[t], 20 * (t + 1)));
  }
  for (int t = 0; t < 3; ++t) std::printf("[thread %d] %.3f ms\n", t, times[t].get());
  return cudaDeviceSynchronize() != cudaSuccess;
}
