// Many terms are added to a few elements of a table that is too large for shared memory; the twin's
// blocks share out several copies of the table.
#include "fill.h"

constexpr int kTerms = 1 << 24, kElements = 1 << 15, kApart = 1024, kCopies = 32;

__global__ void scatter(const float* words, const float* terms, float* table, int copies) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const int element = int(words[i] * (kElements / kApart)) * kApart;
  atomicAdd(&table[(blockIdx.x & (copies - 1)) * kElements + element], terms[i]);
}

__global__ void merge(float* table) {
  const int element = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0;
  for (int copy = 1; copy < kCopies; ++copy) sum += table[copy * kElements + element];
  table[element] += sum;
}

int main(int argc, char** argv) {
  const bool good = is_good(argc, argv);
  const float *words = hashed<float>(kTerms), *terms = hashed<float>(kTerms);
  float* table = on_gpu<float>(kCopies * kElements);
  report([&] {
    if (good) cudaMemsetAsync(table + kElements, 0, (kCopies - 1) * kElements * sizeof(float));
    scatter<<<kTerms / 256, 256>>>(words, terms, table, good ? kCopies : 1);
    if (good) merge<<<kElements / 256, 256>>>(table);
  });
}
