// Right and wrong edits of the kernels in replayed.cu.

__device__ int thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

#define EACH_ELEMENT for (int i = thread_index(); i < count; i += gridDim.x * blockDim.x)

__global__ void scale(const float4* in, float4* out, int count) {
  count /= 4;
  EACH_ELEMENT out[i] = {3 * in[i].x, 3 * in[i].y, 3 * in[i].z, 3 * in[i].w};
}

__global__ void one_wrong(const float* in, float* out, int count) {
  EACH_ELEMENT out[i] = i == 1000 ? 7 : 3 * in[i];
}

__global__ void skips_last(const float* in, float* out, int count) {
  --count;
  EACH_ELEMENT out[i] = 3 * in[i];
}

__global__ void writes_past_end(const float* in, float* out, int count) {
  EACH_ELEMENT out[i] = 3 * in[i];
  out[count + 100'000] = 1;
}

__global__ void rounds_otherwise(const float* in, float* out, int count) {
  EACH_ELEMENT out[i] = in[i] / 0.33333334f;
}

__global__ void faults(const float* in, float* out, int count) { out[1000LL * count] = in[0]; }

__global__ void hangs(const volatile float* in, float*, int) {
  while (in[0] > 0) continue;
}

__global__ void other_parameters(const float* in, float* out) { *out = *in; }

__constant__ float g_weights[4];
__constant__ float g_bias[1] = {5};
__device__ float g_table[1024];
__device__ int g_calls;
__device__ int g_errors;

// Only its constant is another.
__global__ void with_variables(const float* table, float* out) {
  const int i = thread_index();
  out[i] = g_weights[i % 4] * table[i] + g_bias[threadIdx.y];
  if (i == 0) ++g_calls;
}

__global__ void sets_flag(const float* table, float* out) {
  const int i = thread_index();
  out[i] = g_weights[i % 4] * table[i] + 2;
  if (i == 0) ++g_calls, g_errors = 1;
}
