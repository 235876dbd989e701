// Launches the kernel that its argument names three times, for `bwprobe snapshot` to save.
#include <cooperative_groups.h>

#include <string>
#include <vector>

constexpr int kCount = 1 << 22, kThreads = 256, kBlocks = kCount / kThreads, kSmall = 1024;

__device__ int thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

__global__ void scale(const float* in, float* out, int count) {
  for (int i = thread_index(); i < count; i += gridDim.x * blockDim.x) out[i] = 3 * in[i];
}

// Each thread leaves one sum, so the output depends on the grid.
__global__ void partial_sums(const float* in, float* out, int count) {
  float sum = 0;
  for (int i = thread_index(); i < count; i += gridDim.x * blockDim.x) sum += in[i];
  out[thread_index()] = sum;
}

__global__ void in_place(float* data) { data[thread_index()] = 0.5f * data[thread_index()] + 1; }

struct Node {
  Node* next;
  float* values;
};
struct List {
  int length;
  Node* first;
};

__global__ void chase(List list) {
  for (Node* node = list.first; node != nullptr; node = node->next)
    node->values[thread_index()] += list.length;
}

__constant__ float g_weights[4];
__constant__ float g_bias[1] = {2};
__device__ float g_table[kSmall];
__device__ int g_calls;
__device__ int g_errors;

__global__ void with_variables(const float* table, float* out) {
  const int i = thread_index();
  out[i] = g_weights[i % 4] * table[i] + g_bias[threadIdx.y];
  if (i == 0) g_calls += 1 + g_errors;
}

__global__ void atomic_sum(const float* in, float* total) {
  atomicAdd(&total[threadIdx.x], in[thread_index()]);
}

__global__ void in_two_phases(const float* in, float* out) {
  out[thread_index()] = in[thread_index()];
  cooperative_groups::this_grid().sync();
  out[kSmall + thread_index()] = out[kSmall - 1 - thread_index()];
}

__global__ void textured(cudaTextureObject_t texture, float* out) {
  out[thread_index()] = tex1Dfetch<float>(texture, thread_index());
}

// A pointer to a variable, kept in memory, leads nowhere in another process.
__global__ void through_stored_pointer(float* const* table, float* out) {
  out[thread_index()] = (*table)[thread_index()];
}

// After its first launch, it changes nothing.
__global__ void floored(float* data, int count) {
  if (thread_index() < count) data[thread_index()] = fmaxf(data[thread_index()], 2);
}

template <int kPad>
__global__ void reversed(const float* in, float* out) {
  __shared__ float tile[kThreads + kPad];
  tile[threadIdx.x] = in[thread_index()];
  __syncthreads();
  out[thread_index()] = tile[kThreads - 1 - threadIdx.x];
}

// Only its machine code has the types.
struct Scored {
  float score;
  int place;
};
extern "C" __global__ void score(const void* in, Scored* out) {
  out[thread_index()] = {3 * static_cast<const float*>(in)[thread_index()],
                         thread_index() + (1 << 24)};
}

__global__ void finds_nothing(const float* in, int* found) {
  if (in[thread_index()] == 12345) *found = 1;
}

// Each block sums one row, in an order that depends on the block's size.
__global__ void row_sums(const float* in, float* out, int width) {
  __shared__ float parts[32];
  float sum = 0;
  for (int i = threadIdx.x; i < width; i += blockDim.x) sum += in[blockIdx.x * width + i];
  for (int step = 16; step > 0; step /= 2) sum += __shfl_xor_sync(~0u, sum, step);
  if (threadIdx.x % 32 == 0) parts[threadIdx.x / 32] = sum;
  __syncthreads();
  if (threadIdx.x > 0) return;
  for (int warp = 1; warp < blockDim.x / 32; ++warp) sum += parts[warp];
  out[blockIdx.x] = sum;
}

// The first half of its output is a mask, and it is safe for any input.
__global__ void masked_shares(const float* in, float* out) {
  const float own = in[thread_index()], other = in[thread_index() ^ 1], top = fmaxf(own, other);
  out[thread_index()] =
      threadIdx.x < kThreads / 2 ? -1e9f : expf(own - top) / (expf(own - top) + expf(other - top));
}

__global__ void compact(const float* in, int* out) {
  if (in[thread_index()] > 1.5f) out[1 + atomicAdd(out, 1) % 4096] = thread_index();
}

template <class T>
T* on_gpu(const std::vector<T>& values) {
  T* data = nullptr;
  cudaMalloc(&data, values.size() * sizeof(T));
  cudaMemcpy(data, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice);
  return data;
}

int main(int argc, char** argv) {
  const std::string name = argc > 1 ? argv[1] : "";
  std::vector<float> values(kCount);
  for (int i = 0; i < kCount; ++i) values[i] = name == "reversed" ? 1 : 1 + 0.001f * (i % 977);
  float *in = on_gpu(values), *out = on_gpu(values), *table = nullptr;
  const size_t bytes = kCount * sizeof(float);
  if (name == "from_host") cudaMallocHost(&in, bytes);
  if (name == "managed") cudaMallocManaged(&in, bytes);
  if (name == "pooled") cudaMallocAsync(&in, bytes, nullptr);
  cudaMemcpy(in, values.data(), bytes, cudaMemcpyDefault);
  cudaMemcpyToSymbol(g_weights, values.data(), sizeof g_weights);
  cudaMemcpyToSymbol(g_table, values.data(), sizeof g_table);
  cudaGetSymbolAddress(reinterpret_cast<void**>(&table), g_table);
  float** stored = on_gpu(std::vector{table});
  List list{20, nullptr};
  for (int i = 0; i < list.length && name == "chase"; ++i)
    list.first = on_gpu(std::vector{Node{list.first, on_gpu(values)}});
  cudaResourceDesc resource{};
  resource.resType = cudaResourceTypeLinear;
  resource.res.linear = {in, cudaCreateChannelDesc<float>(), kSmall * sizeof(float)};
  const cudaTextureDesc sampling{};
  cudaTextureObject_t texture = 0;
  if (name == "textured") cudaCreateTextureObject(&texture, &resource, &sampling, nullptr);
  void* arguments[] = {&in, &out};

  cudaEvent_t unused;  // The Sanitizer API reports it without being asked.
  cudaEventCreate(&unused);

  constexpr int kFew = kSmall / kThreads;
  for (int i = 0; i < 3; ++i) {
    if (name == "partial_sums") {
      partial_sums<<<16, kThreads>>>(in, out, kCount);
    } else if (name == "in_place") {
      in_place<<<kBlocks, kThreads>>>(out);
    } else if (name == "floored") {
      floored<<<4 * kBlocks, kThreads>>>(out, kCount);
    } else if (name == "reversed") {
      reversed<0><<<kBlocks, kThreads>>>(in, out);
    } else if (name == "score") {
      score<<<kFew, kThreads>>>(in, reinterpret_cast<Scored*>(out));
    } else if (name == "finds_nothing") {
      finds_nothing<<<kFew, kThreads>>>(in, reinterpret_cast<int*>(out));
    } else if (name == "row_sums") {
      row_sums<<<64, 64>>>(in, out, kCount / 64);
    } else if (name == "masked_shares") {
      masked_shares<<<kFew, kThreads>>>(in, out);
    } else if (name == "compact") {
      compact<<<kBlocks, kThreads>>>(in, reinterpret_cast<int*>(out));
    } else if (name == "chase") {
      chase<<<kFew, kThreads>>>(list);
    } else if (name == "with_variables") {
      with_variables<<<kFew, kThreads>>>(table, out);
    } else if (name == "atomic_sum") {
      atomic_sum<<<kBlocks, kThreads>>>(in, out);
    } else if (name == "in_two_phases") {
      cudaLaunchCooperativeKernel(reinterpret_cast<void*>(in_two_phases), kFew, kThreads,
                                  arguments);
    } else if (name == "textured") {
      textured<<<kFew, kThreads>>>(texture, out);
    } else if (name == "through_stored_pointer") {
      through_stored_pointer<<<kFew, kThreads>>>(stored, out);
    } else {
      scale<<<16, kThreads>>>(in, out, kCount);
    }
  }
  return cudaDeviceSynchronize();
}
