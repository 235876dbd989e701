// usage: set_up_and_solve SET_UP_SECONDS GPU_SECONDS [cuda-first]
// Fills a field on the CPU, and then relaxes it on the GPU. With the last argument, it starts CUDA
// before it sets up.
#include <chrono>
#include <cmath>
#include <cstdlib>
#include <vector>

constexpr int kSide = 8192, kThreads = 256;
constexpr size_t kCells = size_t{kSide} * kSide;

// Goes down the columns, so that every view has something to find.
__global__ void relax(const float* in, float* out) {
  const size_t thread = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  const size_t i = thread % kSide * kSide + thread / kSide;
  out[i] = 0.5f * (in[i] + in[(i + 1) % kCells]);
}

template <class Step>
void repeat_for(const char* seconds, Step step) {
  const auto end = std::chrono::steady_clock::now() + std::chrono::duration<double>(atof(seconds));
  do step();
  while (std::chrono::steady_clock::now() < end);
}

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  if (argc > 3) cudaFree(nullptr);
  std::vector<float> field(kCells);
  size_t cell = 0;
  repeat_for(argv[1], [&] {
    for (int i = 0; i < 1 << 20; ++i, ++cell) field[cell % kCells] += std::sin(0.001f * i);
  });
  float *a, *b;
  cudaMalloc(&a, kCells * sizeof(float));
  cudaMalloc(&b, kCells * sizeof(float));
  cudaMemcpy(a, field.data(), kCells * sizeof(float), cudaMemcpyHostToDevice);
  repeat_for(argv[2], [&] {
    for (int i = 0; i < 20; ++i, std::swap(a, b)) relax<<<kCells / kThreads, kThreads>>>(a, b);
    cudaDeviceSynchronize();
  });
  return cudaGetLastError();
}
