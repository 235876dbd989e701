#include "probe/timeline/windows.h"

#include <fcntl.h>
#include <unistd.h>

#include <future>
#include <thread>

#include "probe/cuda/launch.h"
#include "probe/guest/guest.h"
#include "probe/operations/libraries.h"
#include "probe/saving/saver.h"
#include "probe/timeline/activity.h"
#include "probe/timeline/api_calls.h"
#include "probe/timeline/callbacks.h"
#include "probe/timeline/flusher.h"

namespace bwprobe::probe {
namespace {

using namespace std::chrono_literals;

// A kernel may be waiting for a call that the gate holds back.
constexpr auto kLongestDrain = 5s;

enum class State : std::uint8_t { kOutside, kInside, kHeld, kFailed };

State g_state = State::kOutside;
std::atomic<bool> g_is_gated = false;
// Waiting for a context ruins a graph that one of its streams is capturing.
std::atomic<int> g_captures = 0;

bool ends_capture(CUpti_CallbackId id) {
  return id == CUPTI_DRIVER_TRACE_CBID_cuStreamEndCapture ||
         id == CUPTI_DRIVER_TRACE_CBID_cuStreamEndCapture_ptsz;
}

bool begins_capture(CUpti_CallbackId id) {
  return !ends_capture(id) && std::ranges::count(kCaptureCallbacks, id) > 0;
}

// False if the program is capturing all the while.
bool shut_gate() {
  constexpr int kTries = 200;
  for (int i = 0; i < kTries; ++i) {
    g_is_gated = true;
    if (g_captures <= 0) return true;
    g_is_gated = false;
    std::this_thread::sleep_for(200us);
  }
  return false;
}

// Gives whether the GPU is idle. If not, the gate is open again.
bool drain() {
  const auto has_drained = std::make_shared<std::promise<void>>();
  std::thread([has_drained] {
    guest::guarded([] {
      // A call that was past the gate may still add work.
      for (int i = 0; i < 2; ++i) {
        std::this_thread::sleep_for(2ms);
        if (g_is_gated) wait_for_contexts();
      }
    });
    has_drained->set_value();
  }).detach();
  const bool is_idle =
      has_drained->get_future().wait_for(kLongestDrain) == std::future_status::ready;
  if (!is_idle) open_gate();
  return is_idle;
}

std::string file_while_inside() {
  return std::string(guest::run_directory()) + "/" + kInWindowPrefix + std::to_string(getpid());
}

void enter() {
  close(open(file_while_inside().c_str(), O_CREAT | O_WRONLY | O_CLOEXEC, 0600));
  if (Saver* saver = Saver::get()) saver->enter_window();
  forget_known_kernels();
  set_library_reports(true);
  // Migrations are never turned off, and those so far are not of this window.
  if (guest::plan()->has_windows) cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  set_activity(true);
  guest::set_tracing(true);
  Time none = 0;
  guest::window().opened_at.compare_exchange_strong(none, guest::now());
  g_state = State::kInside;
}

void leave() {
  const bool is_idle = drain();
  cuptiActivityFlushAll(is_idle ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0);
  set_activity(false);
  set_library_reports(false);
  guest::set_tracing(false);
  if (Saver* saver = Saver::get()) saver->leave_window(is_idle);
  unlink(file_while_inside().c_str());
}

void release() {
  g_state = State::kOutside;
  // If CUPTI misses the end of a call, as of one at the gate, every later call of that thread may
  // get its correlation id. That would spoil the next window.
  if (!guest::plan()->has_windows) set_window_callbacks(false);
  g_is_gated = false;
  if (Saver* saver = Saver::get(); saver != nullptr && guest::plan()->has_windows)
    saver->keeper.discard_window();
}

}  // namespace

void start_windows() {
  for (const CUpti_CallbackId id :
       {CUPTI_DRIVER_TRACE_CBID_cuProfilerStart, CUPTI_DRIVER_TRACE_CBID_cuProfilerStop})
    watch(CUPTI_CB_DOMAIN_DRIVER_API, id,
          guest::plan()->has_windows ? When::kAlways : When::kNever);
  if (!guest::window().is_open(guest::now())) return guest::set_tracing(false);
  set_window_callbacks(true);
  enter();
}

void follow_window() try {
  const SharedWindow& window = guest::window();
  const bool is_open = window.is_open(guest::now());
  if (g_state == State::kOutside && is_open && shut_gate()) {
    set_window_callbacks(true);
    drain();
    enter();
    g_is_gated = false;
  } else if (g_state == State::kInside && !is_open && shut_gate()) {
    g_state = State::kHeld;
    leave();
  }
  // The replays then have the GPU and its free memory to themselves.
  const bool is_replayed = guest::plan()->has_windows &&
                           window.phase == SharedWindow::Phase::kClosed &&
                           guest::now() < window.lease;
  if (g_state == State::kHeld && !is_replayed) release();
} catch (...) {
  g_state = State::kFailed;
  open_gate();
  guest::set_tracing(false);
  guest::window().has_failed = true;
  unlink(file_while_inside().c_str());
  throw;
}

void open_gate() { g_is_gated = false; }

void pass_gate(CUpti_CallbackId id) {
  if (id == CUPTI_DRIVER_TRACE_CBID_cuProfilerStart ||
      id == CUPTI_DRIVER_TRACE_CBID_cuProfilerStop) {
    guest::guarded(
        [&] { guest::mark_window(kMarkedRange, id == CUPTI_DRIVER_TRACE_CBID_cuProfilerStart); });
    guest::time_in_probe() = 0;
    return;
  }
  const int captures = begins_capture(id) ? 1 : 0;
  if (captures == 0 && !g_is_gated.load(std::memory_order_relaxed)) return;
  const int saved_errno = errno;
  while (g_captures += captures, g_is_gated) {
    g_captures -= captures;
    std::this_thread::sleep_for(500us);
  }
  errno = saved_errno;
}

void after_gated_call(CUpti_CallbackId id, CUresult result) {
  // An end that finds no capture, or is on the wrong thread, ends none.
  const bool has_ended =
      result != CUDA_ERROR_ILLEGAL_STATE && result != CUDA_ERROR_STREAM_CAPTURE_UNMATCHED;
  if (ends_capture(id) ? has_ended : result != CUDA_SUCCESS && begins_capture(id)) --g_captures;
}

}  // namespace bwprobe::probe
