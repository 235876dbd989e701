// Loops that the host bounds; each is timed correctly. `loops forever` never ends, and `loops open`
// has a wrong timer.
#include <chrono>
#include <cstdio>
#include <string>
using Clock = std::chrono::steady_clock;
__global__ void bump(float* x) { x[blockIdx.x * blockDim.x + threadIdx.x] += 1; }
#define TIMED(name, rounds, ...)                                                     \
  {                                                                                  \
    for (int i = 0; i < 20; i++) {                                                   \
      __VA_ARGS__;                                                                   \
    }                                                                                \
    cudaDeviceSynchronize();                                                         \
    const auto start = Clock::now();                                                 \
    for (int i = 0; i < rounds; i++) {                                               \
      __VA_ARGS__;                                                                   \
    }                                                                                \
    cudaDeviceSynchronize();                                                         \
    printf(name " time: %.4f ms\n",                                                  \
           std::chrono::duration<double, std::milli>(Clock::now() - start).count()); \
  }
int main(int argc, char** argv) {
  const std::string mode = argc > 1 ? argv[1] : "";
  float *x, host[64];
  cudaMalloc(&x, 256 << 20);
  bump<<<1, 32>>>(x);
  cudaDeviceSynchronize();
  while (mode == "forever") {
    for (int i = 0; i < 100; i++) bump<<<1, 32>>>(x);
    cudaDeviceSynchronize();
  }
  if (mode == "open") {
    const auto start = Clock::now();
    for (int i = 0; i < 10; i++) bump<<<1 << 18, 256>>>(x);
    printf("kernel time: %.2f ms\n",
           std::chrono::duration<double, std::milli>(Clock::now() - start).count());
    return cudaDeviceSynchronize();
  }
  cudaStream_t s, t;
  cudaEvent_t e;
  cudaGraph_t g;
  cudaGraphExec_t graph;
  cudaStreamCreate(&s), cudaStreamCreate(&t), cudaEventCreateWithFlags(&e, cudaEventDisableTiming);
  cudaStreamBeginCapture(s, cudaStreamCaptureModeGlobal);
  for (int i = 0; i < 20; i++) bump<<<1, 32, 0, s>>>(x);
  cudaStreamEndCapture(s, &g), cudaGraphInstantiate(&graph, g);
  TIMED("A launches", 5000, bump<<<1, 32>>>(x))
  TIMED("B launch and wait", 2000, bump<<<1, 32>>>(x); cudaDeviceSynchronize())
  TIMED("C launch and read back", 1500, bump<<<1, 32>>>(x);
        cudaMemcpy(host, x, 4, cudaMemcpyDeviceToHost))
  TIMED("D two streams", 1500, bump<<<1, 32, 0, s>>>(x); cudaEventRecord(e, s);
        cudaStreamWaitEvent(t, e); bump<<<1, 32, 0, t>>>(x + 64))
  TIMED("E graph", 700, cudaGraphLaunch(graph, s))
  TIMED("F pool", 2000, float* p; cudaMallocAsync(&p, 4096, s); bump<<<1, 32, 0, s>>>(p);
        cudaFreeAsync(p, s))
  TIMED("G memset", 3000, cudaMemsetAsync(x, 0, 256, s); bump<<<1, 32, 0, s>>>(x))
  TIMED("H log line", 1500, bump<<<1, 32>>>(x); FILE* f = fopen("log.txt", "a"); fputs("step\n", f);
        fclose(f))
}
