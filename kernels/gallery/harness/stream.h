#pragma once

#include "kernels/gallery/harness/error.h"
#include "kernels/gallery/harness/range.h"

namespace bwprobe::gallery {

// A stream that the default stream does not wait for.
class NonBlockingStream {
 public:
  NonBlockingStream() {
    const Range range(Phase::kSetUp);
    check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking));
  }
  NonBlockingStream(const NonBlockingStream&) = delete;
  NonBlockingStream& operator=(const NonBlockingStream&) = delete;
  ~NonBlockingStream() { cudaStreamDestroy(stream_); }

  cudaStream_t get() const { return stream_; }

 private:
  cudaStream_t stream_ = nullptr;
};

}  // namespace bwprobe::gallery
