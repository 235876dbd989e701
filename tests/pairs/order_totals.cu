// The kernel needs two fields of a 28-byte record and fetches all seven. The twin keeps those two
// in columns.
#include <cstdio>
#include <cstring>

struct Order {
  int id, customer;
  float price, quantity, weight;
  int warehouse, day;
};

__global__ void total_records(const Order* orders, float* total, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) total[i] = orders[i].price * orders[i].quantity;
}

__global__ void total_columns(const float* price, const float* quantity, float* total, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) total[i] = price[i] * quantity[i];
}

int main(int argc, char** argv) {
  const bool good = argc > 1 && !strcmp(argv[1], "good");
  const int n = 40 << 20, reps = 10;
  Order* orders;
  cudaMalloc(&orders, n * sizeof(Order));
  cudaMemset(orders, 0x3c, n * sizeof(Order));
  float *price, *quantity, *total;
  cudaMalloc(&price, n * sizeof(float));
  cudaMalloc(&quantity, n * sizeof(float));
  cudaMalloc(&total, n * sizeof(float));
  cudaMemset(price, 0x3c, n * sizeof(float));
  cudaMemset(quantity, 0x3c, n * sizeof(float));
  auto step = [&] {
    if (good)
      total_columns<<<n / 256, 256>>>(price, quantity, total, n);
    else
      total_records<<<n / 256, 256>>>(orders, total, n);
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
