// Right: the first launch is timed on purpose, labelled as cold, and printed beside the warm time.
#include <stdio.h>
#include <time.h>

static const int kPixels = 1 << 24;

__global__ void premultiply(float4* image) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float4 p = image[i];
  image[i] = make_float4(p.x * p.w, p.y * p.w, p.z * p.w, fminf(p.w, 1.0f));
}

static double MeanMicros(float4* image, int launches) {
  timespec start, stop;
  clock_gettime(CLOCK_MONOTONIC, &start);
  for (int i = 0; i < launches; i++) premultiply<<<kPixels / 256, 256>>>(image);
  cudaDeviceSynchronize();
  clock_gettime(CLOCK_MONOTONIC, &stop);
  return ((stop.tv_sec - start.tv_sec) * 1e6 + (stop.tv_nsec - start.tv_nsec) / 1e3) / launches;
}

int main() {
  float4* image;
  cudaMalloc(&image, kPixels * sizeof(float4));
  cudaMemset(image, 0x3f, kPixels * sizeof(float4));
  cudaDeviceSynchronize();

  printf("cold (first launch): %9.1f usec\n", MeanMicros(image, 1));
  printf("warm (mean of 25):   %9.1f usec\n", MeanMicros(image, 25));
  return cudaGetLastError() != cudaSuccess;
}
