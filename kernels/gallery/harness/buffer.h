#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <utility>

#include "kernels/gallery/harness/error.h"

namespace bwprobe::gallery {

enum class Memory { kDevice, kPinned, kManaged };

// Owns an uninitialised CUDA allocation of exactly `count` elements.
template <typename T, Memory kMemory = Memory::kDevice>
class Buffer {
 public:
  explicit Buffer(std::size_t count) : count_(count) {
    if constexpr (kMemory == Memory::kDevice) check(cudaMalloc(&data_, bytes()));
    if constexpr (kMemory == Memory::kPinned) check(cudaMallocHost(&data_, bytes()));
    if constexpr (kMemory == Memory::kManaged) check(cudaMallocManaged(&data_, bytes()));
  }
  Buffer(Buffer&& other) noexcept
      : data_(std::exchange(other.data_, nullptr)), count_(std::exchange(other.count_, 0)) {}
  ~Buffer() {
    if (data_ == nullptr) return;
    kMemory == Memory::kPinned ? cudaFreeHost(data_) : cudaFree(data_);
  }

  T* data() const { return static_cast<T*>(data_); }
  std::size_t count() const { return count_; }
  std::size_t bytes() const { return count_ * sizeof(T); }

  // The same bytes, seen as wider or narrower elements.
  template <typename Element>
  Element* as() const {
    return static_cast<Element*>(data_);
  }
  template <typename Element>
  std::size_t count_as() const {
    return bytes() / sizeof(Element);
  }

 private:
  void* data_ = nullptr;
  std::size_t count_;
};

}  // namespace bwprobe::gallery
