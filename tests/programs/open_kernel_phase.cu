// Wrong: nothing waits at the end of the kernel phase, so the download is charged for the kernels.
// The upload and the total are right.
#include <cstdio>
#include <cstring>
#include <ctime>

static double wall_ms() {
  timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return 1e3 * now.tv_sec + 1e-6 * now.tv_nsec;
}

__global__ void cool(float4* plate, float ambient) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float4 t = plate[i];
  plate[i] = make_float4(0.9f * t.x + ambient, 0.9f * t.y + ambient, 0.9f * t.z + ambient,
                         0.9f * t.w + ambient);
}

int main() {
  const int quads = 1 << 24;
  const size_t size = quads * sizeof(float4);
  float4 *h_plate, *d_plate;
  if (cudaMallocHost(&h_plate, size) != cudaSuccess) return 1;
  memset(h_plate, 0x42, size);
  cudaMalloc(&d_plate, size);
  cudaMemset(d_plate, 0, size);
  cool<<<quads / 256, 256>>>(d_plate, 2.0f);
  cudaDeviceSynchronize();

  double started = wall_ms();
  cudaMemcpy(d_plate, h_plate, size, cudaMemcpyHostToDevice);
  double uploaded = wall_ms();
  for (int step = 0; step < 200; step++) cool<<<quads / 256, 256>>>(d_plate, 2.0f);
  double computed = wall_ms();
  cudaMemcpy(h_plate, d_plate, size, cudaMemcpyDeviceToHost);
  double downloaded = wall_ms();

  printf("H2D    : %8.3f ms\n", uploaded - started);
  printf("Kernel : %8.3f ms\n", computed - uploaded);
  printf("D2H    : %8.3f ms\n", downloaded - computed);
  printf("Total  : %8.3f ms\n", downloaded - started);
  return cudaGetLastError() != cudaSuccess;
}
