#include "kernels/gallery/harness/data.cuh"

#include <stdexcept>
#include <string>

namespace bwprobe::gallery {
namespace detail {

Buffer<unsigned> zeroed_counter() {
  Buffer<unsigned> counter(1);
  check(cudaMemset(counter.data(), 0, counter.bytes()));
  return counter;
}

void require_no_mismatches(const Buffer<unsigned>& mismatches, std::size_t count) {
  finish_gpu_work();
  unsigned found = 0;
  check(cudaMemcpy(&found, mismatches.data(), sizeof found, cudaMemcpyDeviceToHost));
  if (found == 0) return;
  throw std::runtime_error("wrong result in " + std::to_string(found) + " of " +
                           std::to_string(count) + " elements");
}

}  // namespace detail

Buffer<float> random_floats(std::size_t count) {
  return generated<float>(count, [] __device__(std::size_t i) { return random_float(i); });
}

Buffer<std::uint32_t> random_words(std::size_t count, std::uint32_t seed) {
  return generated<std::uint32_t>(
      count, [seed] __device__(std::size_t i) { return random_word(i, seed); });
}

void expect_copied(const Buffer<float>& buffer) { expect_scaled(buffer, 1); }

void expect_scaled(const Buffer<float>& buffer, float factor) {
  expect_each(buffer, [factor] __device__(std::size_t i) { return random_float(i) * factor; });
}

void expect_untouched(const Buffer<float>& buffer) {
  expect_each(buffer.as<std::uint32_t>(), buffer.count(),
              [] __device__(std::size_t) { return 0xffffffffu; });
}

}  // namespace bwprobe::gallery
