// Correct: a 7-point wave step in 3D blocks. Its loads lie rows and planes apart, but each warp
// stays within one row.
#include <cstdio>

__global__ void advance(const float* __restrict__ now, float* __restrict__ next, int side) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  int z = blockIdx.z * blockDim.z + threadIdx.z;
  if (min(x, min(y, z)) < 1 || max(x, max(y, z)) >= side - 1) return;
  int plane = side * side, i = z * plane + y * side + x;
  float around =
      now[i - 1] + now[i + 1] + now[i - side] + now[i + side] + now[i - plane] + now[i + plane];
  next[i] = 2 * now[i] - next[i] + 0.1f * (around - 6 * now[i]);
}

int main() {
  const int side = 448, n = side * side * side, reps = 10;
  float *now, *next;
  cudaMalloc(&now, n * sizeof(float));
  cudaMalloc(&next, n * sizeof(float));
  cudaMemset(now, 0x3c, n * sizeof(float));
  cudaMemset(next, 0x3c, n * sizeof(float));
  auto step = [&] {
    advance<<<dim3(side / 32, side / 4, side / 2), dim3(32, 4, 2)>>>(now, next, side);
  };
  cudaEvent_t start, stop;
  cudaEventCreate(&start), cudaEventCreate(&stop);
  step();
  cudaEventRecord(start);
  for (int r = 0; r < reps; r++) step();
  cudaEventRecord(stop);
  cudaEventSynchronize(stop);
  float ms = 0;
  cudaEventElapsedTime(&ms, start, stop);
  if (cudaError_t e = cudaGetLastError()) return fprintf(stderr, "%s\n", cudaGetErrorName(e)), 1;
  printf("ms=%.4f\n", ms / reps);
}
