// Right: there is no warm-up and the first sample is cold, but only the median is printed.
#include <algorithm>
#include <chrono>
#include <iomanip>
#include <iostream>
#include <vector>

__global__ void add(const double2* a, const double2* b, double2* sum) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const double2 x = a[i], y = b[i];
  sum[i] = {x.x + y.x, x.y + y.y};
}

int main() {
  constexpr int length = 1 << 24;
  constexpr std::size_t bytes = length * sizeof(double2);
  double2 *a, *b, *sum;
  for (double2** array : {&a, &b, &sum}) {
    cudaMalloc(array, bytes);
    cudaMemset(*array, 0x3f, bytes);
  }
  cudaDeviceSynchronize();

  std::vector<double> samples(21);
  for (double& sample : samples) {
    const auto start = std::chrono::steady_clock::now();
    add<<<length / 256, 256>>>(a, b, sum);
    cudaDeviceSynchronize();
    sample = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
  std::sort(samples.begin(), samples.end());
  const double median = samples[samples.size() / 2];

  std::cout << std::scientific << std::setprecision(3) << "median " << median << " s, "
            << std::fixed << std::setprecision(1) << 3 * bytes / median / 1e9 << " GB/s\n";
  return cudaGetLastError() != cudaSuccess;
}
