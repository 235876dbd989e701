// Right: neither span has a blocking call. One ends when cudaStreamQuery succeeds, the other when
// cudaEventQuery does.
#include <chrono>
#include <cstdio>
#include <thread>

constexpr int kQuads = 1 << 24;

__global__ void negate(float4* signal) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float4 v = signal[i];
  signal[i] = {-v.x, -v.y, -v.z, -v.w};
}

template <typename Work>
void report(const char* label, Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  const std::chrono::duration<double, std::micro> took = std::chrono::steady_clock::now() - start;
  std::printf("%s: %.1f \u00b5s\n", label, took.count());
}

int main() {
  cudaStream_t stream;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  cudaEvent_t done;
  cudaEventCreateWithFlags(&done, cudaEventDisableTiming);
  float4* signal;
  cudaMalloc(&signal, kQuads * sizeof(float4));
  cudaMemsetAsync(signal, 0x3f, kQuads * sizeof(float4), stream);
  const auto enqueue = [&](int launches) {
    for (int i = 0; i < launches; ++i) negate<<<kQuads / 256, 256, 0, stream>>>(signal);
  };
  const auto nap = [] { std::this_thread::sleep_for(std::chrono::microseconds(20)); };
  enqueue(1);
  cudaStreamSynchronize(stream);

  report("stream polled", [&] {
    enqueue(30);
    while (cudaStreamQuery(stream) == cudaErrorNotReady) nap();
  });
  report("event polled", [&] {
    enqueue(50);
    cudaEventRecord(done, stream);
    while (cudaEventQuery(done) == cudaErrorNotReady) nap();
  });
  return cudaDeviceSynchronize() != cudaSuccess;
}
