#include "tests/probe/fake_cupti.h"

#include <utility>

#include "capture/record_reader.h"
#include "probe/guest/guest.h"

namespace bwprobe::test {
namespace {

struct State {
  State() { guest_records.processes.emplace_back(); }

  Capture guest_records;
  RecordReader reader{guest_records};
  CUpti_BuffersCallbackRequestFunc request = nullptr;
  CUpti_BuffersCallbackCompleteFunc complete = nullptr;
  std::size_t dropped = 0;
  CUresult sync_result = CUDA_SUCCESS;
  std::function<void(const std::string&)> listener;
};

// Never destroyed, as the view flushes while the process exits.
State& state() {
  static auto* const one = new State;
  return *one;
}

}  // namespace

const Capture& deliver_activity(const std::vector<ActivitySlot>& records, std::size_t dropped) {
  std::uint8_t* buffer = nullptr;
  std::size_t size = 0;
  std::size_t most_records = 0;
  state().request(&buffer, &size, &most_records);
  const std::size_t used = records.size() * sizeof(ActivitySlot);
  if (used > 0) std::memcpy(buffer, records.data(), used);
  state().dropped = dropped;
  state().complete(nullptr, 0, buffer, size, used);
  return recorded_so_far();
}

const Capture& recorded_so_far() { return state().guest_records; }

void listen_to_calls(std::function<void(const std::string&)> listener) {
  state().listener = std::move(listener);
}

void fail_syncs_with(CUresult result) { state().sync_result = result; }

}  // namespace bwprobe::test

using bwprobe::test::state;

namespace bwprobe::guest {

Time now() { return 0; }

void append_encoded(std::string_view record) { state().reader.feed(record); }

void report_loss(std::string_view what, std::string_view remedy) noexcept {
  state().guest_records.losses.push_back({View::kTimeline, std::string(what), std::string(remedy)});
}

int& depth_in_probe() {
  thread_local int depth = 0;
  return depth;
}

Time& time_in_probe() {
  thread_local Time time = 0;
  return time;
}

bool is_tracing() { return true; }
void on_abrupt_exit(void (* /*finish*/)()) {}
void raise_overdue_signal() {}

}  // namespace bwprobe::guest

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
  state().request = request;
  state().complete = complete;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(std::uint8_t* buffer, std::size_t used,
                                       CUpti_Activity** record) {
  std::uint8_t* next = *record == nullptr ? buffer
                                          : reinterpret_cast<std::uint8_t*>(*record) +
                                                sizeof(bwprobe::test::ActivitySlot);
  if (next == buffer + used) return CUPTI_ERROR_MAX_LIMIT_REACHED;
  *record = reinterpret_cast<CUpti_Activity*>(next);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext, std::uint32_t, std::size_t* dropped) {
  *dropped = std::exchange(state().dropped, 0);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(std::uint32_t flag) {
  state().listener(flag == CUPTI_ACTIVITY_FLAG_FLUSH_FORCED ? "forced flush" : "flush");
  return CUPTI_SUCCESS;
}

CUresult cuCtxSynchronize() {
  state().listener("sync");
  return state().sync_result;
}

CUresult cuGetErrorName(CUresult result, const char** name) {
  *name = result == CUDA_ERROR_ILLEGAL_ADDRESS ? "CUDA_ERROR_ILLEGAL_ADDRESS" : "another error";
  return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext) { return CUDA_SUCCESS; }
CUptiResult cuptiGetResultString(CUptiResult, const char**) { return CUPTI_SUCCESS; }
CUptiResult cuptiActivityEnable(CUpti_ActivityKind) { return CUPTI_SUCCESS; }
CUptiResult cuptiActivityDisable(CUpti_ActivityKind) { return CUPTI_SUCCESS; }
CUptiResult cuptiActivityFlushPeriod(std::uint32_t) { return CUPTI_SUCCESS; }
CUptiResult cuptiGetTimestamp(std::uint64_t* time) {
  *time = 0;
  return CUPTI_SUCCESS;
}
CUptiResult cuptiGetVersion(std::uint32_t* version) {
  *version = 130001;
  return CUPTI_SUCCESS;
}
CUptiResult cuptiActivitySetAttribute(CUpti_ActivityAttribute, std::size_t*, void*) {
  return CUPTI_SUCCESS;
}
CUptiResult cuptiActivityConfigureUnifiedMemoryCounter(CUpti_ActivityUnifiedMemoryCounterConfig*,
                                                       std::uint32_t) {
  return CUPTI_SUCCESS;
}
