// The kernels that benchmarks/mutants.py makes wrong edits of. Each stands by itself.

__global__ void axpy(float a, const float* x, float* y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i] + y[i];
}

__global__ void clip(float* x, int n) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    const float v = x[i];
    x[i] = v < 0 ? 0.125f * v : fminf(v, 6);
  }
}

__global__ void transpose(const float* in, float* out, int rows, int columns) {
  __shared__ float tile[32][33];
  const int left = blockIdx.x * 32, top = blockIdx.y * 32, x = threadIdx.x;
  for (int y = threadIdx.y; y < 32; y += 8) {
    if (left + x < columns && top + y < rows) tile[y][x] = in[(top + y) * columns + left + x];
  }
  __syncthreads();
  for (int y = threadIdx.y; y < 32; y += 8) {
    if (top + x < rows && left + y < columns) out[(left + y) * rows + top + x] = tile[x][y];
  }
}

__global__ void block_norms(const float* in, float* sums, int n) {
  __shared__ float parts[256];
  const int t = threadIdx.x, i = blockIdx.x * 256 + t;
  parts[t] = i < n ? fabsf(in[i]) : 0;
  __syncthreads();
  for (int step = 128; step > 0; step /= 2) {
    if (t < step) parts[t] += parts[t + step];
    __syncthreads();
  }
  if (t == 0) sums[blockIdx.x] = parts[0];
}

__global__ void softmax(const float* in, float* out, int width) {
  __shared__ float parts[4];
  const int t = threadIdx.x, at = blockIdx.x * width + t;
  const float v = t < width ? in[at] : -1e30f;
  float top = v, sum = 0;
  for (int d = 16; d > 0; d /= 2) top = fmaxf(top, __shfl_xor_sync(~0u, top, d));
  if (t % 32 == 0) parts[t / 32] = top;
  __syncthreads();
  for (int w = 0; w < 4; ++w) top = fmaxf(top, parts[w]);
  float part = expf(v - top);
  for (int d = 16; d > 0; d /= 2) part += __shfl_xor_sync(~0u, part, d);
  __syncthreads();
  if (t % 32 == 0) parts[t / 32] = part;
  __syncthreads();
  for (int w = 0; w < 4; ++w) sum += parts[w];
  if (t < width) out[at] = expf(v - top) / sum;
}

__global__ void histogram(const unsigned char* in, int* counts, int n) {
  __shared__ int own[256];
  own[threadIdx.x] = 0;
  __syncthreads();
  for (int i = blockIdx.x * 256 + threadIdx.x; i < n; i += gridDim.x * 256)
    atomicAdd(&own[in[i]], 1);
  __syncthreads();
  atomicAdd(&counts[threadIdx.x], own[threadIdx.x]);
}

__global__ void diffuse(const double* in, double* out, int rows, int columns, double rate) {
  const int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y;
  if (x < 1 || y < 1 || x >= columns - 1 || y >= rows - 1) return;
  const int i = y * columns + x;
  out[i] = in[i] + rate * (in[i - 1] + in[i + 1] + in[i - columns] + in[i + columns] - 4 * in[i]);
}

__global__ void sparse_product(const int* starts, const int* columns, const float* values,
                               const float* x, float* y, int rows) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  float sum = 0;
  for (int i = starts[row]; i < starts[row + 1]; ++i) sum += values[i] * x[columns[i]];
  y[row] = sum;
}

__global__ void product(const float* a, const float* b, float* c, int n) {
  __shared__ float left[16][16], right[16][16];
  const int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * 16 + y, col = blockIdx.x * 16 + x;
  float sum = 0;
  for (int t = 0; t < n; t += 16) {
    left[y][x] = row < n && t + x < n ? a[row * n + t + x] : 0;
    right[y][x] = col < n && t + y < n ? b[(t + y) * n + col] : 0;
    __syncthreads();
    for (int k = 0; k < 16; ++k) sum += left[y][k] * right[k][x];
    __syncthreads();
  }
  if (row < n && col < n) c[row * n + col] = sum;
}

__global__ void first_largest(const float* in, int* places, int rows, int width) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  int best = 0;
  for (int k = 1; k < width; ++k) {
    if (in[row * width + k] > in[row * width + best]) best = k;
  }
  places[row] = best;
}
