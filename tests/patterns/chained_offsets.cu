// Each block sums a piece, and waits for the total of the pieces before it. More blocks would only
// make that chain longer.
#include "fill.h"

constexpr int kBlocks = 264, kThreads = 256, kPieces = 1024, kPiece = 4096;

__global__ void offsets(const float* lengths, unsigned* totals) {
  __shared__ unsigned sum;
  for (int piece = blockIdx.x; piece < kPieces; piece += kBlocks) {
    if (threadIdx.x == 0) sum = 0;
    __syncthreads();
    unsigned own = 0;
    for (int i = threadIdx.x; i < kPiece; i += kThreads) own += lengths[piece * kPiece + i] > 0.5f;
    own = __reduce_add_sync(~0u, own);
    if (threadIdx.x % 32 == 0) atomicAdd(&sum, own);
    __syncthreads();
    if (threadIdx.x == 0) {
      unsigned before = 1;
      while (piece > 0 && (before = atomicAdd(&totals[piece - 1], 0)) == 0) continue;
      atomicExch(&totals[piece], before + sum);
    }
    __syncthreads();
  }
}

int main() {
  const float* lengths = hashed<float>(kPieces * kPiece);
  unsigned* totals = hashed<unsigned>(kPieces);
  report([&] {
    cudaMemsetAsync(totals, 0, kPieces * sizeof(unsigned));
    offsets<<<kBlocks, kThreads>>>(lengths, totals);
  });
}
