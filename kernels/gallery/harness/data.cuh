#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/gallery/harness/buffer.h"
#include "kernels/gallery/harness/error.h"
#include "kernels/gallery/harness/launch.cuh"
#include "kernels/gallery/harness/range.h"

// Every input is a function of its index, so a check can recompute it rather than trust a buffer.

namespace bwprobe::gallery {

inline constexpr std::size_t kMebibyte = std::size_t{1} << 20;
inline constexpr std::size_t kLargeFloats = 512 * kMebibyte / sizeof(float);

__host__ __device__ inline std::uint32_t random_word(std::size_t index, std::uint32_t seed = 1) {
  std::uint32_t word = (static_cast<std::uint32_t>(index) + seed * 0x632be5abu) * 0x9e3779b1u;
  word = (word ^ (word >> 15)) * 0x85ebca6bu;
  return word ^ (word >> 13);
}

// A multiple of 2^-24 in [0, 1).
__host__ __device__ inline float random_float(std::size_t index) {
  return static_cast<float>(random_word(index) >> 8) * 0x1p-24f;
}

namespace detail {

inline constexpr int kItemsPerThread = 8;

constexpr unsigned blocks_to_visit(std::size_t count) {
  return blocks_for(count, kBlockThreads * kItemsPerThread);
}

template <typename T, typename ValueAt>
__global__ void fill(T* data, std::size_t count, ValueAt value_at) {
  for (int item = 0; item < kItemsPerThread; ++item) {
    const std::size_t i = interleaved_index(item, kItemsPerThread);
    if (i < count) data[i] = value_at(i);
  }
}

template <typename T, typename ValueAt>
__global__ void count_mismatches(const T* data, std::size_t count, ValueAt expected_at,
                                 unsigned* mismatches) {
  unsigned found = 0;
  for (int item = 0; item < kItemsPerThread; ++item) {
    const std::size_t i = interleaved_index(item, kItemsPerThread);
    if (i < count && data[i] != expected_at(i)) ++found;
  }
  if (found != 0) atomicAdd(mismatches, found);
}

Buffer<unsigned> zeroed_counter();
void require_no_mismatches(const Buffer<unsigned>& mismatches, std::size_t count);

}  // namespace detail

// A buffer whose element i is value_at(i).
template <typename T, typename ValueAt>
Buffer<T> generated(std::size_t count, ValueAt value_at) {
  const Range range(Phase::kSetUp);
  Buffer<T> buffer(count);
  detail::fill<<<detail::blocks_to_visit(count), kBlockThreads>>>(buffer.data(), count, value_at);
  finish_gpu_work();
  return buffer;
}

Buffer<float> random_floats(std::size_t count);
Buffer<std::uint32_t> random_words(std::size_t count, std::uint32_t seed = 1);

using PinnedFloats = Buffer<float, Memory::kPinned>;

template <typename HostBuffer = PinnedFloats>
HostBuffer random_floats_on_host(std::size_t count) {
  const Buffer<float> source = random_floats(count);
  const Range range(Phase::kSetUp);
  HostBuffer host(count);
  check(cudaMemcpy(host.data(), source.data(), source.bytes(), cudaMemcpyDeviceToHost));
  return host;
}

// An output with every bit set: as a float that is a NaN, which equals no expected value.
template <typename T>
Buffer<T> poisoned(std::size_t count) {
  const Range range(Phase::kSetUp);
  Buffer<T> buffer(count);
  check(cudaMemset(buffer.data(), 0xff, buffer.bytes()));
  finish_gpu_work();
  return buffer;
}

// Throws unless element i is exactly expected_at(i), for every i.
template <typename T, typename ValueAt>
void expect_each(const T* data, std::size_t count, ValueAt expected_at) {
  const Range range(Phase::kCheck);
  const Buffer<unsigned> mismatches = detail::zeroed_counter();
  detail::count_mismatches<<<detail::blocks_to_visit(count), kBlockThreads>>>(
      data, count, expected_at, mismatches.data());
  detail::require_no_mismatches(mismatches, count);
}

template <typename T, typename ValueAt>
void expect_each(const Buffer<T>& buffer, ValueAt expected_at) {
  expect_each(buffer.data(), buffer.count(), expected_at);
}

// These compare with random_floats(), and with poisoned().
void expect_copied(const Buffer<float>& buffer);
void expect_scaled(const Buffer<float>& buffer, float factor);
void expect_untouched(const Buffer<float>& buffer);

// What most variants work on: random floats in, as many floats out.
struct Arrays {
  explicit Arrays(std::size_t floats) : in(random_floats(floats)), out(poisoned<float>(floats)) {}

  std::size_t vectors() const { return in.count_as<float4>(); }
  std::size_t bytes_moved() const { return in.bytes() + out.bytes(); }

  Buffer<float> in;
  Buffer<float> out;
};

}  // namespace bwprobe::gallery
