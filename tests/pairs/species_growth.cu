// Neighbouring cells hold different species, so every warp runs all four growth laws in turn. The
// twin groups the cells by species.
#include <cstdio>
#include <cstring>

__global__ void assign(int* species, int n, bool grouped) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  species[i] = grouped ? i / (n / 4) : i % 4;
}

__global__ void grow(const int* species, float* population, float dt) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float p = population[i];
  int kind = species[i];
  if (kind == 0) {
    for (int s = 0; s < 32; s++) p += dt * (p - p * p);
  } else if (kind == 1) {
    for (int s = 0; s < 32; s++) p += dt * (0.3f - p * p);
  } else if (kind == 2) {
    for (int s = 0; s < 32; s++) p = fmaxf(p - dt * p, 0.01f);
  } else {
    for (int s = 0; s < 32; s++) p = fminf(p + dt * p, 2.f);
  }
  population[i] = p;
}

int main(int argc, char** argv) {
  const bool good = argc > 1 && !strcmp(argv[1], "good");
  const int n = 1 << 26, reps = 20;
  float* population;
  cudaMalloc(&population, n * sizeof(float));
  cudaMemset(population, 0x3c, n * sizeof(float));
  int* species;
  cudaMalloc(&species, n * sizeof(int));
  assign<<<n / 256, 256>>>(species, n, good);
  auto step = [&] { grow<<<n / 256, 256>>>(species, population, 0.01f); };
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
