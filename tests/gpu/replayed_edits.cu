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

__global__ void scale_by(const float* in, float* out, int count, float factor) {
  EACH_ELEMENT out[i] = factor * in[i];
}

__global__ void writes_input_back(volatile float* in, float* out, int count) {
  EACH_ELEMENT out[i] = 3 * (in[i] = in[i]);
}

__global__ void reads_past_end(const float* in, float* out, int count) {
  EACH_ELEMENT out[i] = 3 * in[i];
  if (out[count + 1000] == 12345) out[0] = 0;
}

__global__ void floors_nothing(float*, int) {}

__global__ void floors_lower(float* data, int count) { EACH_ELEMENT data[i] = fmaxf(data[i], 1); }

__global__ void floors_only_the_low(float* data, int count) {
  EACH_ELEMENT if (data[i] < 2) data[i] = 2;
}

__global__ void not_reversed(const float* in, float* out) {
  out[thread_index()] = in[thread_index()];
}

// The second use of the tile is a race that leaves no trace in the output.
template <int kPad, bool kRaces = false>
__global__ void reversed(const float* in, float* out) {
  __shared__ volatile float tile[256 + kPad];
  tile[threadIdx.x] = in[thread_index()];
  __syncthreads();
  out[thread_index()] = tile[255 - threadIdx.x];
  if (!kRaces) __syncthreads();
  __nanosleep(20'000);
  tile[threadIdx.x] = 0;
}

template <bool kSyncs>
__global__ void reversed_in_warps(const float* in, float* out) {
  __shared__ volatile float tile[256];
  tile[threadIdx.x] = in[thread_index() ^ 224];
  if (kSyncs) __syncwarp();
  out[thread_index()] = tile[threadIdx.x ^ 31];
}

struct Scored {
  float score;
  int place;
};
template <int kLostBits>
__global__ void score_rounded(const float* in, Scored* out) {
  out[thread_index()] = {in[thread_index()] / 0.33333334f,
                         (thread_index() + (1 << 24)) >> kLostBits << kLostBits};
}

template <int kWay>
__global__ void masked_shares(const float* in, float* out) {
  const float own = in[thread_index()], other = in[thread_index() ^ 1];
  const float shares[] = {1 / (1 + expf(other - own)), expf(own) / (expf(own) + expf(other)),
                          0.9f / (1 + expf(other - own))};
  out[thread_index()] = threadIdx.x < 128 ? -1e9f : shares[kWay];
}
