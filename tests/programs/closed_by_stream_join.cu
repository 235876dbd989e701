// Right: the host never waits for `side`, but `trunk` does, and the host waits for `trunk`.
#include <omp.h>

#include <cstdio>

static const int N = 1 << 24;

__global__ void shift(double2* channel, double offset) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  double2 v = channel[i];
  channel[i] = make_double2(v.x + offset, v.y + offset);
}

int main() {
  cudaStream_t trunk, side;
  cudaStreamCreateWithFlags(&trunk, cudaStreamNonBlocking);
  cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking);
  cudaEvent_t side_done;
  cudaEventCreateWithFlags(&side_done, cudaEventDisableTiming);
  double2 *left, *right;
  cudaMalloc(&left, N * sizeof(double2));
  cudaMalloc(&right, N * sizeof(double2));
  cudaMemsetAsync(left, 0, N * sizeof(double2), trunk);
  cudaMemsetAsync(right, 0, N * sizeof(double2), side);
  shift<<<N / 256, 256, 0, trunk>>>(left, 1.0);
  cudaDeviceSynchronize();

  double t = -omp_get_wtime();
  for (int k = 0; k < 10; k++) shift<<<N / 256, 256, 0, trunk>>>(left, 0.5);
  for (int k = 0; k < 30; k++) shift<<<N / 256, 256, 0, side>>>(right, 0.5);
  cudaEventRecord(side_done, side);
  cudaStreamWaitEvent(trunk, side_done);
  cudaStreamSynchronize(trunk);
  t += omp_get_wtime();

  printf(" both channels  time(s) = %12.5E\n", t);
  return cudaGetLastError() != cudaSuccess;
}
