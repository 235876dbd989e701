// Slow: every batch is uploaded from a std::vector. From pinned memory the uploads would take less
// time than the kernels.
#include <chrono>
#include <cstdio>
#include <vector>

__global__ void fit(float4* model, const float4* batch) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float4 m = model[i], b = batch[i];
  model[i] = make_float4(0.9f * m.x + 0.1f * b.x, 0.9f * m.y + 0.1f * b.y, 0.9f * m.z + 0.1f * b.z,
                         0.9f * m.w + 0.1f * b.w);
}

int main() {
  const int quads = 1 << 24, batches = 6, epochs = 40;
  const size_t bytes = quads * sizeof(float4);
  std::vector<float> host_batch(4 * quads, 1.5f);
  float4 *model, *batch;
  cudaMalloc(&model, bytes);
  cudaMalloc(&batch, bytes);
  cudaMemset(model, 0, bytes);
  cudaMemset(batch, 0, bytes);
  fit<<<quads / 256, 256>>>(model, batch);
  cudaDeviceSynchronize();

  const auto start = std::chrono::system_clock::now();
  for (int b = 0; b < batches; ++b) {
    host_batch[b] = 2.5f;
    cudaMemcpy(batch, host_batch.data(), bytes, cudaMemcpyHostToDevice);
    for (int epoch = 0; epoch < epochs; ++epoch) fit<<<quads / 256, 256>>>(model, batch);
    cudaDeviceSynchronize();
  }
  const std::chrono::duration<double> wall = std::chrono::system_clock::now() - start;

  std::printf("%d batches, wall time %.4f s\n", batches, wall.count());
  return cudaGetLastError() != cudaSuccess;
}
