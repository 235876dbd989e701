// A benchmark times two kernels apart, though one reads what the other wrote.
#include <chrono>

#include "kernels.h"

template <class Launch>
double ms_of(Launch launch) {
  const auto start = std::chrono::steady_clock::now();
  launch();
  cudaDeviceSynchronize();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
      .count();
}

int main() {
  float4 *a = on_gpu<float4>(kVectors), *b = on_gpu<float4>(kVectors),
         *c = on_gpu<float4>(kVectors);
  double scaling = 1e9, adding = 1e9;
  for (int i = 0; i < 10; i++) {
    scaling = fmin(scaling, ms_of([&] { scale<<<kBlocks, kThreads>>>(a, b, 0.5f); }));
    adding = fmin(adding, ms_of([&] { add<<<kBlocks, kThreads>>>(a, b, c); }));
  }
  printf("scale: %.4f ms\nadd: %.4f ms\n", scaling, adding);
}
