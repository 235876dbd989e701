// Launches the kernel that its argument names, on data as poor as a benchmark's often is.
#include <string>
#include <vector>

#include "kernels.cu"

template <class T, class Value>
T* array_of(int count, Value value) {
  std::vector<T> values(count);
  for (int i = 0; i < count; ++i) values[i] = value(i);
  T* data = nullptr;
  cudaMalloc(&data, count * sizeof(T));
  cudaMemcpy(data, values.data(), count * sizeof(T), cudaMemcpyHostToDevice);
  return data;
}

int main(int argc, char** argv) {
  const std::string name = argc > 1 ? argv[1] : "";
  constexpr int kRows = 301, kColumns = 333, kCount = kRows * kColumns, kWidth = 111;
  constexpr int kBlocks = (kCount + 255) / 256;
  const auto ones = [](int) { return 1; };
  const auto zeros = [](int) { return 0; };
  const auto positive = [](int i) { return (i * 2654435761u >> 8) * 0x1p-24f; };
  float *a = array_of<float>(kCount, ones), *b = array_of<float>(kCount, ones);
  float *random = array_of<float>(kCount, positive), *out = array_of<float>(kCount, zeros);
  double *field = array_of<double>(kCount, ones), *next = array_of<double>(kCount, zeros);
  auto* bytes = array_of<unsigned char>(kCount, [](int i) { return i * 2654435761u >> 24; });
  int *counts = array_of<int>(256, zeros), *places = array_of<int>(kRows, zeros);
  int* starts = array_of<int>(kRows + 1, [](int i) { return i * kColumns - i % 7 * 5; });
  int* columns = array_of<int>(kCount, [](int i) { return i * 7919 % kCount; });
  for (int i = 0; i < 3; ++i) {
    if (name == "axpy") axpy<<<kBlocks, 256>>>(1, a, b, kCount);
    if (name == "clip") clip<<<64, 256>>>(random, kCount);
    if (name == "transpose") transpose<<<dim3(11, 10), dim3(32, 8)>>>(a, out, kRows, kColumns);
    if (name == "block_norms") block_norms<<<kBlocks, 256>>>(random, out, kCount);
    if (name == "softmax") softmax<<<kCount / kWidth, 128>>>(random, out, kWidth);
    if (name == "histogram") histogram<<<64, 256>>>(bytes, counts, kCount);
    if (name == "diffuse")
      diffuse<<<dim3(11, 38), dim3(32, 8)>>>(field, next, kRows, kColumns, 0.2);
    if (name == "sparse_product") sparse_product<<<3, 128>>>(starts, columns, a, b, out, kRows);
    if (name == "product") product<<<dim3(19, 19), dim3(16, 16)>>>(a, b, out, kRows);
    if (name == "first_largest") first_largest<<<3, 128>>>(random, places, kRows, kColumns);
  }
  return cudaDeviceSynchronize();
}
