// A kernel of single threads that only launch others, which run at the ceiling.
#include <cstdio>

constexpr unsigned kParts = 4;
constexpr unsigned kPart = 1 << 22;

extern "C" __global__ void twice(float4* data) {
  float4& v = data[blockIdx.x * blockDim.x + threadIdx.x];
  v = {2 * v.x, 2 * v.y, 2 * v.z, 2 * v.w};
}

extern "C" __device__ __noinline__ void start_part(float4* data) {
  twice<<<kPart / 256, 256>>>(data);
}

extern "C" __global__ void share_out(float4* data) { start_part(data + blockIdx.x * kPart); }

int main() {
  float4* data = nullptr;
  cudaMalloc(&data, kParts * kPart * sizeof *data);
  for (int i = 0; i < 10; ++i) share_out<<<kParts, 1>>>(data);
  std::puts(cudaGetErrorName(cudaDeviceSynchronize()));
}
