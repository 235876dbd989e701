#pragma once

#include <cuda.h>

#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "probe/cuda/current.h"
#include "probe/saving/data_files.h"

namespace bwprobe::probe {

// Reads the GPU's memory on streams of our own, which the timeline leaves out. It can also hold a
// copy on the GPU, which is a hundred times quicker than writing it, until that is written.
class GpuCopies {
 public:
  explicit GpuCopies(DataFiles& files) : files_(files) {}

  // For memory that no work is writing.
  DataToWrite reader(std::uint32_t number, CUcontext context, std::uint64_t address,
                     std::uint64_t size) {
    return reader_on(lane_of(context, {}).stream, number, context, address, size);
  }

  // Whether a copy would leave a quarter of the current GPU's memory free.
  bool has_room_for(std::uint64_t size);
  // Copies it when the stream gets here, and before the stream goes on. False if that fails.
  bool hold(std::uint32_t number, CUcontext context, std::uint64_t address, std::uint64_t size,
            CUstream stream, bool waits);
  // Writes the copies, and gives their memory back. False if one was lost.
  bool release();
  // Whether they would be in the way of an allocation of this size.
  bool are_in_the_way(std::uint64_t size);
  [[nodiscard]] std::uint64_t held_bytes() const { return held_bytes_; }
  std::uint64_t held_bytes_here();
  void forget(CUcontext context);

 private:
  struct Lane {
    CUstream stream = nullptr;
    CUevent event = nullptr;
  };
  struct Held {
    std::uint32_t number;
    CUcontext context;
    std::uint32_t device;
    CUstream lane;
    CUdeviceptr address;
    std::uint64_t size;
  };

  // Each stream of the program's has its own, so that none waits for another through ours.
  Lane lane_of(CUcontext context, std::optional<CUstream> beside);
  static DataToWrite reader_on(CUstream lane, std::uint32_t number, CUcontext context,
                               std::uint64_t address, std::uint64_t size);

  DataFiles& files_;
  std::mutex lanes_mutex_;  // Never held during a call to the driver, which may lead to forget().
  std::map<std::pair<CUcontext, std::optional<CUstream>>, Lane> lanes_;
  std::mutex held_mutex_;
  std::vector<Held> held_;
  std::atomic<std::uint64_t> held_bytes_ = 0;
};

// Makes a context current for as long as it lives, and lets this thread allocate and wait while
// another captures a graph.
class InContext {
 public:
  explicit InContext(CUcontext context)
      : is_pushed_(context != nullptr && cuCtxPushCurrent(context) == CUDA_SUCCESS) {
    cuThreadExchangeStreamCaptureMode(&mode_);
  }
  InContext(const InContext&) = delete;
  InContext& operator=(const InContext&) = delete;
  ~InContext() {
    cuThreadExchangeStreamCaptureMode(&mode_);
    if (CUcontext ours = nullptr; is_pushed_) cuCtxPopCurrent(&ours);
  }

 private:
  bool is_pushed_;
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

}  // namespace bwprobe::probe
