#pragma once

#include "support.h"

constexpr int kVectors = 1 << 24, kThreads = 256, kBlocks = kVectors / kThreads;
constexpr size_t kBytes = kVectors * sizeof(float4);

__device__ inline int thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ inline float4 times(float4 v, float by) {
  return {v.x * by, v.y * by, v.z * by, v.w * by};
}
__device__ inline float4 plus(float4 a, float4 b) {
  return {a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w};
}

__global__ void scale(const float4* in, float4* out, float by) {
  out[thread_index()] = times(in[thread_index()], by);
}

__global__ void add(const float4* a, const float4* b, float4* out) {
  out[thread_index()] = plus(a[thread_index()], b[thread_index()]);
}
