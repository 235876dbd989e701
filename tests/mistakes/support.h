#pragma once

#include <cstdio>
#include <cstdlib>
#include <cstring>

inline bool is_good(int argc, char** argv) { return argc > 1 && !strcmp(argv[1], "good"); }

template <class T>
T* on_gpu(size_t count) {
  T* data;
  cudaMalloc(&data, count * sizeof(T));
  cudaMemset(data, 0x3c, count * sizeof(T));
  return data;
}

// Warms the step up, and gives the milliseconds of one more.
template <class Step>
float time_of(Step step) {
  constexpr int kRepeats = 10;
  cudaEvent_t start, stop;
  cudaEventCreate(&start), cudaEventCreate(&stop);
  step();
  cudaEventRecord(start);
  for (int i = 0; i < kRepeats; i++) step();
  cudaEventRecord(stop);
  cudaEventSynchronize(stop);
  float ms = 0;
  cudaEventElapsedTime(&ms, start, stop);
  if (cudaError_t e = cudaGetLastError()) fprintf(stderr, "%s\n", cudaGetErrorName(e)), exit(1);
  return ms / kRepeats;
}

template <class Step>
void report(Step step) {
  printf("ms=%.5f\n", time_of(step));
}
