// Compiled, never run: guest_test.cpp reads the machine code.

#include <cuda_fp16.h>

extern "C" __global__ void plain(float* data) { data[threadIdx.x] *= 2; }

extern "C" __global__ void indexed(float* data, int index) {
  float table[32];
#pragma unroll
  for (int i = 0; i < 32; ++i) table[i] = data[i] * data[32 + threadIdx.x];
  for (int i = 0; i < index; ++i) table[i * index % 32] += 1;
  data[threadIdx.x] = table[index];
}

__constant__ float kTable[64];

extern "C" __global__ void divides(int* data, int by) { data[threadIdx.x] /= by; }
extern "C" __global__ void converts(const int* in, float* out) {
  out[threadIdx.x] = in[threadIdx.x];
}
extern "C" __global__ void widens(float* data) { data[threadIdx.x] *= 0.1; }
extern "C" __global__ void looks_up(const int* in, float* out) {
  out[threadIdx.x] = kTable[in[threadIdx.x]];
}
extern "C" __global__ void fetches(cudaTextureObject_t image, float* out) {
  out[threadIdx.x] = tex1Dfetch<float>(image, threadIdx.x);
}
extern "C" __global__ void two_lines(int* data, int by) {
  const int quotient = data[threadIdx.x] / by;
  data[threadIdx.x] = __ldg(data + quotient);
}

extern "C" __global__ void inlines(const __half* in, float* total) {
  float sum = __half2float(in[threadIdx.x]);
  sum += __shfl_down_sync(~0u, sum, 1);
  if (threadIdx.x == 0) atomicAdd(total, sum);
}

extern "C" __global__ void polls(const volatile int* flag) {
  while (*flag == 0) {
  }
}

extern "C" __global__ void gathers(const int* index, const float* table, float* out, int count) {
  float sum = 0;
#pragma unroll 1
  for (int i = 0; i < count; ++i) sum += table[index[i * 32 + threadIdx.x]];
  __syncthreads();
  out[threadIdx.x] = sum;
}

extern "C" __global__ void guarded(const float* data, float* out, int rows, int width) {
  float sum = 0;
#pragma unroll 4
  for (int i = blockIdx.x; i < rows; i += gridDim.x) {
    const float value = threadIdx.x < width ? data[i * width + threadIdx.x] : 0;
    sum += value * value;
  }
  out[threadIdx.x] = sum;
}

// Each access is on a line of its own, which ends in the type that its machine code should show.
extern "C" __global__ void typed(const char* in, char* out) {
  __shared__ float staged[32];
  const int place = reinterpret_cast<const int*>(in)[threadIdx.x];            // integer
  staged[threadIdx.x] = reinterpret_cast<const float*>(in)[place];            // f32
  const __half2 pair = reinterpret_cast<const __half2*>(in)[place + 64];      // f16
  const double wide = reinterpret_cast<const double*>(in)[place + 64];        // f64
  const unsigned moved = reinterpret_cast<const unsigned*>(in)[place + 999];  // bits
  __syncthreads();
  reinterpret_cast<float*>(out)[place] = 3 * staged[place];           // f32
  reinterpret_cast<__half2*>(out)[place + 64] = __hmul2(pair, pair);  // f16
  reinterpret_cast<int*>(out)[place + 200] = static_cast<int>(wide);  // integer
  reinterpret_cast<unsigned*>(out)[place + 999] = moved;              // bits
}

// Each loop's line ends in what its rounds pass on.
extern "C" __global__ void carries(const float* in, const int* next, float* out, int count) {
  const float* row = in + threadIdx.x * count;
  float* results = out + threadIdx.x * count;
  float sum = 0, most = 0, balance = 0, smooth = 0, level = 0;
  unsigned state = threadIdx.x;
  int node = threadIdx.x;
  for (int i = 0; i < count; ++i) results[i] = row[i] > 0 ? sqrtf(row[i]) : 0;  // counters
  for (int i = 0; i < count; ++i) sum += row[i] * row[i];                       // total
  for (int i = 0; i < count; ++i) most = fmaxf(most, row[i] * sum);             // total
  for (int i = 0; i < count; ++i) results[i] = state = state * state + 12345;   // sequence
  for (int i = 0; i < count; ++i) results[i] = balance += row[i];               // running total
  for (int i = 0; i < count; ++i) smooth = 0.9f * smooth + row[i];              // recurrence
  for (int i = 0; i < count; ++i) level = fmaxf(level + row[i], 0);             // recurrence
  for (int i = 0; i < count; ++i) node = next[node];                            // recurrence
  out[node] = most + smooth + level;
}

__device__ __noinline__ float stepped(float value) { return value * value - 1; }
__device__ float luminance(float4 texel) { return (texel.x + texel.y + texel.z) * texel.w; }

// The same, where a comparison decides what is passed on, or the data comes another way.
extern "C" __global__ void chooses(const float* in, cudaTextureObject_t image, float* out,
                                   int count) {
  const float* row = in + threadIdx.x * count;
  float* results = out + threadIdx.x * count;
  float sum = 0, best = 0, last = 0, charge = 0, phase = 0, orbit = in[0];
  int hits = 0, kept = 0, at = 0, slot = 0;
#define ROUNDS _Pragma("unroll 2") for (int i = 0; i < count; ++i)
  ROUNDS row[i] > 0 ? results[i] = row[i] : 0;                    // counters
  ROUNDS results[i] = row[slot = slot == 2 ? 0 : slot + 1];       // counters
  ROUNDS sum += luminance(tex1Dfetch<float4>(image, i));          // total
  ROUNDS row[i] > 0 ? sum += row[i] : 0;                          // total
  ROUNDS hits += row[i] > sum;                                    // total
  ROUNDS row[i] > best ? best = row[i], at = i : 0;               // total
  ROUNDS results[i] = phase = phase > 1 ? 0 : phase + sum;        // sequence
  ROUNDS row[i] > 0 ? results[kept++] = row[i] : 0;               // running total
  ROUNDS results[i] = last = row[i] != 0 ? row[i] : last;         // running total
  ROUNDS results[i] = charge = charge > 1 ? 0 : charge + row[i];  // recurrence
  ROUNDS at += row[at] < row[i];                                  // recurrence
  ROUNDS orbit = stepped(orbit);                                  // unfollowed
  out[at + hits] = best + orbit;
}

// The slow path of a cosine fills a few registers under conditions, which no later round reads.
extern "C" __global__ void waves(float* out, int count) {
#pragma unroll 1
  for (int i = 0; i < count; ++i) out[threadIdx.x * count + i] = 3 * cosf(0.1f * i);
}

// Each line that divides ends in whether its divisor is given to the launch.
extern "C" __global__ void divisors(unsigned* data, const unsigned* extents, unsigned width,
                                    unsigned count) {
  unsigned place = data[threadIdx.x], sum = 0, other = count;
  sum += place / (width * count);         // given
  sum += place / extents[blockIdx.x];     // given
  sum += width / data[threadIdx.x + 32];  // varies
#pragma unroll 1
  for (unsigned axis = 0; axis < count; ++axis) sum += place /= extents[axis];  // given
#pragma unroll 1
  for (unsigned trial = 3; trial < width; trial += 2) sum += place % trial;  // varies
#pragma unroll 1
  while (other > 1) other = width % other;  // varies
  data[threadIdx.x] = sum + other;
}

__device__ __noinline__ float scaled(const float* from) { return from[threadIdx.x] * 3; }
__device__ __noinline__ float halved(float value) { return value / 2; }
__device__ __noinline__ float squared(float value) { return value * value; }
__device__ float (*g_steps[])(float) = {halved, squared};

extern "C" __global__ void calls(float* data, int step) {
  data[threadIdx.x] = g_steps[step](scaled(data));
}

extern "C" __global__ void adds_once(const int* terms, volatile int* total, int count) {
  int sum = 0;
  for (int i = 0; i < count; ++i) sum += terms[i];
  *total = *total + sum;
}
