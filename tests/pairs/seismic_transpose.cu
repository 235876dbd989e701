// A naive transpose: the loads follow a row, but the stores go down a column. The twin turns each
// tile in shared memory.
#include <cstdio>
#include <cstring>

__global__ void transpose(const float* in, float* out, int w, int h) {
  int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y;
  out[x * h + y] = in[y * w + x];
}

__global__ void transpose_tiled(const float* in, float* out, int w, int h) {
  __shared__ float tile[32][33];
  int tx = threadIdx.x, ty = threadIdx.y, x0 = blockIdx.x * 32, y0 = blockIdx.y * 32;
  for (int j = 0; j < 32; j += 8) tile[ty + j][tx] = in[(y0 + ty + j) * w + x0 + tx];
  __syncthreads();
  for (int j = 0; j < 32; j += 8) out[(x0 + ty + j) * h + y0 + tx] = tile[tx][ty + j];
}

int main(int argc, char** argv) {
  const bool good = argc > 1 && !strcmp(argv[1], "good");
  const int w = 9600, h = 8000, n = w * h, reps = 10;
  float *in, *out;
  cudaMalloc(&in, n * sizeof(float));
  cudaMalloc(&out, n * sizeof(float));
  cudaMemset(in, 0x3c, n * sizeof(float));
  auto step = [&] {
    if (good)
      transpose_tiled<<<dim3(w / 32, h / 32), dim3(32, 8)>>>(in, out, w, h);
    else
      transpose<<<dim3(w / 32, h / 8), dim3(32, 8)>>>(in, out, w, h);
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
