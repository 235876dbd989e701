// Wrong: the first products are timed, and cuBLAS sets itself up in those. With "again", it also
// prints what the same loop takes once warm.
#include <cublas_v2.h>

#include <chrono>
#include <cstdio>

int main(int argc, char**) {
  const int n = 2048;
  const float one = 1;
  float* a;
  cudaMalloc(&a, 3 * sizeof(float) * n * n);
  cudaMemset(a, 0, 3 * sizeof(float) * n * n);
  float *b = a + n * n, *c = b + n * n;
  cublasHandle_t handle;
  cublasCreate(&handle);
  for (int run = 0; run < argc; ++run) {
    cudaDeviceSynchronize();
    const auto begin = std::chrono::steady_clock::now();
    cublasSgeam(handle, CUBLAS_OP_T, CUBLAS_OP_N, n, n, &one, a, n, &one, c, n, b, n);
    for (int i = 0; i < 20; ++i)
      cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, a, n, b, n, &one, c, n);
    cudaDeviceSynchronize();
    const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - begin;
    std::printf("products took %.3f ms\n", time.count());
  }
}
