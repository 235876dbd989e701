#include "probe/counters/stopwatch.h"

#include <atomic>

#include "probe/cuda/check.h"

namespace bwprobe::probe {
namespace {

constexpr std::size_t kBufferBytes = 16 << 10;

std::atomic<Time> g_time = 0;

void CUPTIAPI provide_buffer(std::uint8_t** buffer, std::size_t* size, std::size_t* most_records) {
  *buffer = new std::uint8_t[kBufferBytes]();
  *size = kBufferBytes;
  *most_records = 0;
}

void CUPTIAPI take_buffer(CUcontext, std::uint32_t, std::uint8_t* buffer, std::size_t,
                          std::size_t used) {
  for (CUpti_Activity* record = nullptr;
       cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS;) {
    const auto* kernel = reinterpret_cast<const CUpti_ActivityKernel9*>(record);
    if (record->kind == CUPTI_ACTIVITY_KIND_KERNEL && kernel->start != 0)
      g_time = static_cast<Time>(kernel->end - kernel->start);
  }
  delete[] buffer;
}

}  // namespace

Time time_of_kernel(const std::function<void()>& launch) {
  struct Timing {
    ~Timing() {
      cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
      cuptiActivityDisable(CUPTI_ACTIVITY_KIND_KERNEL);
    }
  };
  g_time = 0;
  BWPROBE_CUPTI(cuptiActivityRegisterCallbacks, provide_buffer, take_buffer);
  BWPROBE_CUPTI(cuptiActivityEnable, CUPTI_ACTIVITY_KIND_KERNEL);
  {
    const Timing timing;
    launch();
  }
  return std::max<Time>(g_time, 0);
}

}  // namespace bwprobe::probe
