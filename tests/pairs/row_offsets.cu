// Correct: cub::DeviceScan turns row lengths into offsets. Its tiny set-up kernel, its staging and
// its spinning look-back are all by design.
#include <cstdio>
#include <cub/device/device_scan.cuh>

__global__ void row_lengths(int* length) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  length[i] = 1 + i % 7;
}

int main() {
  const int n = 1 << 27, reps = 20;
  int *length, *offset;
  cudaMalloc(&length, n * sizeof(int));
  cudaMalloc(&offset, n * sizeof(int));
  row_lengths<<<n / 256, 256>>>(length);
  void* scratch = nullptr;
  size_t bytes = 0;
  cub::DeviceScan::ExclusiveSum(scratch, bytes, length, offset, n);
  cudaMalloc(&scratch, bytes);
  auto step = [&] { cub::DeviceScan::ExclusiveSum(scratch, bytes, length, offset, n); };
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
