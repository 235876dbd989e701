// Mesh nodes are numbered at random, so each lane gathers from its own sector. The twin numbers
// them in the order that the cells use them.
#include <cstdio>
#include <cstring>

__global__ void number_nodes(int* node, int n, bool ordered) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  // Each step is a bijection modulo n, a power of two, so every node is used once.
  unsigned h = (i * 2654435761u) & (n - 1);
  h = ((h ^ (h >> 13)) * 2246822519u) & (n - 1);
  node[i] = ordered ? i : h ^ (h >> 11);
}

__global__ void gather_pressure(const int* node, const float* pressure, float* force, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) force[i] = 0.125f * pressure[node[i]];
}

int main(int argc, char** argv) {
  const bool good = argc > 1 && !strcmp(argv[1], "good");
  const int n = 1 << 26, reps = 20;
  float *pressure, *force;
  cudaMalloc(&pressure, n * sizeof(float));
  cudaMalloc(&force, n * sizeof(float));
  cudaMemset(pressure, 0x3c, n * sizeof(float));
  int* node;
  cudaMalloc(&node, n * sizeof(int));
  number_nodes<<<n / 256, 256>>>(node, n, good);
  auto step = [&] { gather_pressure<<<n / 256, 256>>>(node, pressure, force, n); };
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
