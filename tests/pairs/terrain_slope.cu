// The stencil takes its row from threadIdx.x, so a warp runs down the columns of a row-major grid.
// The twin takes the column from threadIdx.x.
#include <cstdio>
#include <cstring>

template <bool kColumnFromX>
__global__ void slope(const float* height, float* out, int side) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  int row = kColumnFromX ? y : x, col = kColumnFromX ? x : y;
  if (row < 1 || col < 1 || row >= side - 1 || col >= side - 1) return;
  int i = row * side + col;
  float dx = height[i + 1] - height[i - 1], dy = height[i + side] - height[i - side];
  out[i] = 0.25f * (dx * dx + dy * dy);
}

int main(int argc, char** argv) {
  const bool good = argc > 1 && !strcmp(argv[1], "good");
  const int side = 8000, n = side * side, reps = 10;
  float *in, *out;
  cudaMalloc(&in, n * sizeof(float));
  cudaMalloc(&out, n * sizeof(float));
  cudaMemset(in, 0x3c, n * sizeof(float));
  const dim3 grid(side / 16, side / 16), block(16, 16);
  auto step = [&] {
    if (good)
      slope<true><<<grid, block>>>(in, out, side);
    else
      slope<false><<<grid, block>>>(in, out, side);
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
