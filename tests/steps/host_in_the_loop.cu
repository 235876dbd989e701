// Each upload is what the host made of the last download, so the copies cannot overlap.
#include "kernels.h"

int main() {
  constexpr int kSome = kVectors / 32;
  float4 *data = on_gpu<float4>(kSome), *up, *down;
  cudaMallocHost(&up, kSome * sizeof(float4));
  cudaMallocHost(&down, kSome * sizeof(float4));
  report([&] {
    cudaMemcpyAsync(data, up, kSome * sizeof(float4), cudaMemcpyHostToDevice);
    scale<<<kSome / kThreads, kThreads>>>(data, data, 0.5f);
    cudaMemcpyAsync(down, data, kSome * sizeof(float4), cudaMemcpyDeviceToHost);
    cudaDeviceSynchronize();
    up[0].x += down[kSome - 1].x;
  });
}
