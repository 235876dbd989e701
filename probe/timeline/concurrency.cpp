#include "probe/timeline/concurrency.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>

#include "probe/cuda/launch.h"
#include "probe/guest/guest.h"
#include "probe/timeline/activity.h"
#include "probe/timeline/streams.h"

namespace bwprobe::probe {
namespace {

constexpr std::array kCreateStream = {CUPTI_DRIVER_TRACE_CBID_cuStreamCreate,
                                      CUPTI_DRIVER_TRACE_CBID_cuStreamCreateWithPriority,
                                      CUPTI_DRIVER_TRACE_CBID_cuGreenCtxStreamCreate};
constexpr CUpti_CallbackId kDestroyStream = CUPTI_DRIVER_TRACE_CBID_cuStreamDestroy_v2;

std::atomic<bool> g_uses_graphs = false;
std::atomic<int> g_live_streams = 0;
std::atomic<std::uintptr_t> g_busy_stream = 0;

// Up to here, side by side costs less.
constexpr std::uint64_t kMostThreadsOfSmallLaunch = 4 << 20;
// Each change costs about a millisecond. So a program that has room for large launches makes many
// small ones before it gets one, and none gets many.
constexpr std::uint64_t kRoomForLargeLaunches = 128 << 20;
constexpr int kSmallLaunchesInARow = 1000;
constexpr int kMostChanges = 6;

std::atomic<std::uint64_t> g_allocated = 0;
std::atomic<bool> g_has_launched = false;
std::atomic<int> g_small_launches = 0;
std::atomic<bool> g_is_serial = true;
std::atomic<bool> g_may_overlap = false;

void set_serial(bool is_serial) {
  if (g_is_serial == is_serial) return;
  static std::mutex mutex;
  static int changes = 0;
  const std::lock_guard lock(mutex);
  if (g_is_serial == is_serial ||
      (is_serial && (g_may_overlap || changes >= kMostChanges || has_fragile_cupti())))
    return;
  ++changes;
  g_is_serial = is_serial;
  time_kernels(is_serial);
}

void allow_concurrent_kernels() {
  g_may_overlap = true;
  set_serial(false);
}

bool builds_graph(CUpti_CallbackId id) {
  return id == CUPTI_DRIVER_TRACE_CBID_cuGraphCreate ||
         std::ranges::count(kCaptureCallbacks, id) > 0;
}

std::uintptr_t identity_of(CUstream stream) {
  // No real handle is as small as a thread id.
  return reinterpret_cast<std::uintptr_t>(stream) +
         (stream == CU_STREAM_PER_THREAD ? guest::thread_id() : 0);
}

}  // namespace

bool hints_at_concurrency(CUpti_CallbackId id) {
  return builds_graph(id) || std::ranges::count(kCreateStream, id) > 0 || id == kDestroyStream;
}

void note_concurrency_hint(CUpti_CallbackId id) {
  if (id == kDestroyStream) note_stream_destroyed();
  if (builds_graph(id)) {
    g_uses_graphs = true;
  } else {
    g_live_streams += id == kDestroyStream ? -1 : 1;
  }
  if (g_uses_graphs || g_live_streams > 1) allow_concurrent_kernels();
}

void note_allocation(std::uint64_t bytes) { g_allocated += bytes; }

void note_launch(std::uint64_t threads, bool may_start_early) {
  if (may_start_early) allow_concurrent_kernels();
  if (g_may_overlap) return;
  const bool is_first = !g_has_launched.exchange(true);
  if (threads > kMostThreadsOfSmallLaunch) {
    g_small_launches = 0;
    set_serial(true);
  } else if (g_is_serial && (++g_small_launches >= kSmallLaunchesInARow ||
                             (is_first && g_allocated < kRoomForLargeLaunches))) {
    set_serial(false);
  }
}

void note_work(CUstream stream) {
  if (g_busy_stream == identity_of(stream)) return;
  const std::uintptr_t before = g_busy_stream.exchange(identity_of(stream));
  if (before != 0 && before != identity_of(stream)) allow_concurrent_kernels();
}

void note_idle(CUstream stream) {
  if (stream == nullptr || g_busy_stream == identity_of(stream)) g_busy_stream = 0;
}

bool uses_graphs() { return g_uses_graphs; }

}  // namespace bwprobe::probe
