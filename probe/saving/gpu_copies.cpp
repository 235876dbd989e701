#include "probe/saving/gpu_copies.h"

#include <cupti.h>

#include <algorithm>
#include <utility>

#include "probe/timeline/activity.h"

namespace bwprobe::probe {
namespace {

// The driver takes memory for code, stacks and graphs without a call that shows how much.
bool leaves_enough_free(std::uint64_t size, std::uint64_t held) {
  std::size_t free = 0;
  std::size_t total = 0;
  return cuMemGetInfo(&free, &total) == CUDA_SUCCESS && free >= size + total / 4 &&
         held <= total / 8;
}

}  // namespace

GpuCopies::Lane GpuCopies::lane_of(CUcontext context, std::optional<CUstream> beside) {
  const std::pair key(context, beside);
  std::unique_lock lock(lanes_mutex_);
  if (const auto known = lanes_.find(key); known != lanes_.end()) return known->second;
  lock.unlock();
  const InContext current(context);
  Lane lane;
  std::uint32_t id = 0;
  if (cuStreamCreate(&lane.stream, CU_STREAM_NON_BLOCKING) != CUDA_SUCCESS) return {};
  cuEventCreate(&lane.event, CU_EVENT_DISABLE_TIMING);
  if (cuptiGetStreamIdEx(context, lane.stream, 0, &id) == CUPTI_SUCCESS) leave_out_stream(id);
  lock.lock();
  return lanes_.emplace(key, lane).first->second;
}

void GpuCopies::forget(CUcontext context) {
  const std::lock_guard lock(lanes_mutex_);
  std::erase_if(lanes_, [&](const auto& entry) { return entry.first.first == context; });
}

DataToWrite GpuCopies::reader_on(CUstream lane, std::uint32_t number, CUcontext context,
                                 std::uint64_t address, std::uint64_t size) {
  return {number, size, [=](char* to, std::uint64_t offset, std::uint64_t count) {
            const InContext in_thread(context);
            return lane != nullptr &&
                   cuMemcpyAsync(reinterpret_cast<CUdeviceptr>(to), address + offset, count,
                                 lane) == CUDA_SUCCESS &&
                   cuStreamSynchronize(lane) == CUDA_SUCCESS;
          }};
}

std::uint64_t GpuCopies::held_bytes_here() {
  if (held_bytes_ == 0) return 0;
  const std::uint32_t device = current_device();
  const std::lock_guard lock(held_mutex_);
  std::uint64_t sum = 0;
  for (const Held& held : held_) sum += held.device == device ? held.size : 0;
  return sum;
}

bool GpuCopies::has_room_for(std::uint64_t size) {
  return leaves_enough_free(size, held_bytes_ + size);
}

bool GpuCopies::hold(std::uint32_t number, CUcontext context, std::uint64_t address,
                     std::uint64_t size, CUstream stream, bool waits) {
  const InContext current(context);
  const auto [own, event] = lane_of(context, stream);
  const auto order = [ordering = event](CUstream first, CUstream second) {
    return cuEventRecord(ordering, first) == CUDA_SUCCESS &&
           cuStreamWaitEvent(second, ordering, 0) == CUDA_SUCCESS;
  };
  const std::lock_guard lock(held_mutex_);
  CUdeviceptr copy = 0;
  if (own == nullptr || !order(stream, own) || cuMemAlloc(&copy, size) != CUDA_SUCCESS)
    return false;
  const bool is_queued = cuMemcpyAsync(copy, address, size, own) == CUDA_SUCCESS;
  if (waits || !order(own, stream)) cuStreamSynchronize(own);
  held_.push_back({is_queued ? number : 0, context, current_device(), own, copy, size});
  held_bytes_ += size;
  return is_queued;
}

bool GpuCopies::release() {
  const std::lock_guard lock(held_mutex_);
  std::vector<DataToWrite> all;
  for (const Held& held : held_) {
    if (held.number != 0)
      all.push_back(reader_on(held.lane, held.number, held.context, held.address, held.size));
  }
  const bool is_written = files_.write(all);
  for (const Held& held : std::exchange(held_, {})) {
    const InContext current(held.context);
    cuMemFree(held.address);
  }
  held_bytes_ = 0;
  return is_written;
}

bool GpuCopies::are_in_the_way(std::uint64_t size) {
  const std::lock_guard lock(held_mutex_);
  CUcontext asked = nullptr;
  return std::ranges::any_of(held_, [&](const Held& held) {
    if (std::exchange(asked, held.context) == held.context) return false;
    const InContext current(held.context);
    return !leaves_enough_free(size, 0);
  });
}

}  // namespace bwprobe::probe
