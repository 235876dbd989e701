// Right: each log line carries the time since logging began. Those spans are open and printed, but
// they claim nothing about the kernels, and the last line comes after the wait.
#include <chrono>
#include <cstdio>
#include <string>

class Log {
 public:
  void info(const std::string& message) const {
    const std::chrono::duration<double> age = std::chrono::steady_clock::now() - opened_;
    std::printf("[%10.6f] INFO %s\n", age.count(), message.c_str());
  }

 private:
  std::chrono::steady_clock::time_point opened_ = std::chrono::steady_clock::now();
};

__global__ void attenuate(float4* wave, float gain) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float4 w = wave[i];
  wave[i] = make_float4(gain * w.x, gain * w.y, gain * w.z, gain * w.w);
}

int main() {
  const int quads = 1 << 25;
  float4* wave;
  cudaMalloc(&wave, quads * sizeof(float4));
  cudaMemset(wave, 0x40, quads * sizeof(float4));
  attenuate<<<quads / 256, 256>>>(wave, 0.5f);
  cudaDeviceSynchronize();

  const Log log;
  log.info("starting");
  for (int stage = 1; stage <= 8; ++stage) {
    attenuate<<<quads / 256, 256>>>(wave, 0.9f);
    log.info("submitted stage " + std::to_string(stage));
  }
  const cudaError_t status = cudaDeviceSynchronize();
  log.info("all stages finished");
  return status != cudaSuccess;
}
