// All lanes take the same byte of a table in constant memory, by an index that only the run tells.
// The twin copies the table to shared memory.
#include "fill.h"

constexpr int kPixels = 1 << 20, kStamp = 1024;

__constant__ unsigned char stamp[kStamp];

template <bool kCopies>
__global__ void match(const float* image, int* scores, int first, int count) {
  __shared__ unsigned char tile[256 + kStamp], copy[kStamp];
  const int i = blockIdx.x * 256 + threadIdx.x;
  for (int k = threadIdx.x; k < 256 + kStamp; k += 256) tile[k] = 255 * image[blockIdx.x * 256 + k];
  for (int k = threadIdx.x; kCopies && k < kStamp; k += 256) copy[k] = stamp[k];
  __syncthreads();
  int score = 0;
  for (int k = 0, at = first + threadIdx.y; k < count; ++k, ++at)
    score += tile[threadIdx.x + k] * (kCopies ? copy[at] : stamp[at]);
  scores[i] = score;
}

int main(int argc, char** argv) {
  const float* image = hashed<float>(kPixels + kStamp);
  int* scores = hashed<int>(kPixels);
  const auto kernel = is_good(argc, argv) ? match<true> : match<false>;
  report([&] { kernel<<<kPixels / 256, 256>>>(image, scores, 0, kStamp); });
}
