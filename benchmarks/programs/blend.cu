// Blends two arrays into a third, 1 GB in all. VECTORS and THREADS are what a sweep varies.
#ifndef VECTORS
#define VECTORS 1
#endif
#ifndef THREADS
#define THREADS 32
#endif

__global__ void blend(const float* a, const float* b, float* out, float share, int count) {
#pragma unroll
  for (int k = 0; k < VECTORS; ++k) {
    const int i = (blockIdx.x * VECTORS + k) * THREADS + threadIdx.x;
    if (i < count) out[i] = fmaf(share, a[i] - b[i], b[i]);
  }
}

__global__ void fill(float* values, unsigned seed) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x, mixed = (i + seed) * 2654435761u;
  values[i] = ((mixed ^ mixed >> 15) * 2246822519u >> 8) * 0x1p-24f;
}

int main() {
  constexpr int kCount = 80 << 20;
  float* arrays[3];
  for (unsigned i = 0; i < 3; ++i) {
    cudaMalloc(&arrays[i], kCount * sizeof(float));
    fill<<<kCount / 256, 256>>>(arrays[i], i << 30);
  }
  for (int i = 0; i < 5; ++i)
    blend<<<kCount / (VECTORS * THREADS), THREADS>>>(arrays[0], arrays[1], arrays[2], 0.3f, kCount);
  return cudaDeviceSynchronize();
}
