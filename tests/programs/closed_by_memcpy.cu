/* Right: there is no synchronize call, but the blocking copy of one element waits for the
   kernels before the clock is read. */
#include <stdio.h>
#include <sys/time.h>

#define COUNTERS (1 << 24)

__global__ void increment(int4* counters) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  int4 c = counters[i];
  counters[i] = make_int4(c.x + 1, c.y + 1, c.z + 1, c.w + 1);
}

static int increment_and_peek(int4* counters, int times) {
  int first = 0;
  while (times--) increment<<<COUNTERS / 256, 256>>>(counters);
  cudaMemcpy(&first, counters, sizeof first, cudaMemcpyDeviceToHost);
  return first;
}

int main(void) {
  int4* counters;
  struct timeval start, end, taken;
  cudaMalloc((void**)&counters, COUNTERS * sizeof(int4));
  cudaMemset(counters, 0, COUNTERS * sizeof(int4));
  increment_and_peek(counters, 2);

  gettimeofday(&start, NULL);
  int first = increment_and_peek(counters, 60);
  gettimeofday(&end, NULL);

  timersub(&end, &start, &taken);
  printf("counter = %d after %ld.%06ld s\n", first, (long)taken.tv_sec, (long)taken.tv_usec);
  return first != 62;
}
