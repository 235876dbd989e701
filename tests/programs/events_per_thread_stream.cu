// Wrong when built with --default-stream per-thread: the events go to the thread's own default
// stream, which, unlike the legacy one, does not wait for other streams.
#include <iomanip>
#include <iostream>

__global__ void clampToByte(int4* samples) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const int4 s = samples[i];
  samples[i] = make_int4(min(s.x, 255), min(s.y, 255), min(s.z, 255), min(s.w, 255));
}

int main() {
  const int count = 1 << 24;
  cudaStream_t stream;
  cudaStreamCreate(&stream);
  cudaEvent_t start, stop;
  cudaEventCreate(&start);
  cudaEventCreate(&stop);
  int4* samples;
  cudaMalloc(&samples, count * sizeof(int4));
  cudaMemsetAsync(samples, 1, count * sizeof(int4), stream);
  clampToByte<<<count / 256, 256, 0, stream>>>(samples);
  cudaDeviceSynchronize();

  cudaEventRecord(start);
  for (int pass = 0; pass < 25; ++pass) clampToByte<<<count / 256, 256, 0, stream>>>(samples);
  cudaEventRecord(stop);
  cudaDeviceSynchronize();

  float milliseconds = 0;
  cudaEventElapsedTime(&milliseconds, start, stop);
  std::cout << "25 passes in " << std::fixed << std::setprecision(2) << milliseconds * 1000
            << " us\n";
  return cudaGetLastError() != cudaSuccess;
}
