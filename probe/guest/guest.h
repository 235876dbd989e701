#pragma once

#include <atomic>
#include <cerrno>
#include <cstdint>
#include <exception>
#include <string>
#include <string_view>

#include "capture/capture.h"
#include "capture/encoding.h"
#include "probe/failure.h"
#include "probe/plan.h"
#include "probe/window.h"

// The guest library is the one that is injected into the program. It needs no CUDA library, and
// serves the timeline library that it loads when CUDA starts. Each has its own allocator, so
// nothing here passes ownership.

#define BWPROBE_EXPORT __attribute__((visibility("default")))

namespace bwprobe::guest {

// Null when the library was loaded without a launcher.
BWPROBE_EXPORT const Plan* plan();

BWPROBE_EXPORT const char* run_directory();
BWPROBE_EXPORT Time now();
BWPROBE_EXPORT std::uint32_t thread_id();

BWPROBE_EXPORT SharedWindow& window();
// Whether this process is in a window, or records from its start and has not stopped.
BWPROBE_EXPORT bool is_tracing();
BWPROBE_EXPORT void set_tracing(bool is_on);
// The program has come to the start or the end of a range of this name. If that marks a window, it
// waits until this process has followed. Gives whether it did.
BWPROBE_EXPORT bool mark_window(std::string_view range, bool is_start);

// Appends encoded records to this process's spool. Outside a window, only those are kept that a
// later one may refer to.
BWPROBE_EXPORT void append_encoded(std::string_view record);

// The index of the current call stack among the process's sites. `origin` tells callers apart
// that reach here at the same stack depth.
BWPROBE_EXPORT std::uint32_t call_site(std::uintptr_t origin);

// The same for a call to CUDA, which also gets the Python lines that led to it. From then on, the
// launcher samples this thread.
BWPROBE_EXPORT std::uint32_t cuda_call_site(std::uintptr_t origin);

// The same for a wait, but kNoIndex the first times: a wait is inside timers, and the first look at
// a stack takes 0.1 ms.
BWPROBE_EXPORT std::uint32_t repeated_cuda_call_site(std::uintptr_t origin);

// Passes on the innermost line of the user's Python script that this thread is in, if sites lack it
// and it is safe to ask the interpreter.
BWPROBE_EXPORT void python_caller(void (*take)(const Location&, void*), void* argument);
BWPROBE_EXPORT bool runs_python();

// When the program last read a clock or recorded an event that can be timed; 0 if it never has.
BWPROBE_EXPORT std::atomic<Time>& latest_timer_mark();

// Counts how deep this thread is in our own code. Clock reads made there are not the program's.
BWPROBE_EXPORT int& depth_in_probe();

// How long this thread has been in our own code, since a call's record last took that.
BWPROBE_EXPORT Time& time_in_probe();

// Has `finish` called before the process ends through _exit or a fatal signal. It may be called
// from a signal handler.
BWPROBE_EXPORT void on_abrupt_exit(void (*finish)());
// Finishing needs the driver's locks. So a signal that would end the process while this thread is
// inside the driver takes effect when it leaves, or when it is overdue, which must be asked often.
BWPROBE_EXPORT void set_inside_driver(bool is_inside);
BWPROBE_EXPORT void raise_overdue_signal();

template <class Record>
void append(const Record& record) {
  if constexpr (encoding::Short<Record>) {
    append_encoded(encoding::ShortRecord(record).bytes());
  } else {
    std::string bytes;
    bytes.reserve(96);
    encoding::put_record(bytes, record);
    append_encoded(bytes);
  }
}

BWPROBE_EXPORT void report_loss(std::string_view what, std::string_view remedy = {}) noexcept;

// Every way into our code goes through here: a failure becomes a loss, and the program sees
// neither an exception nor a changed errno.
template <class Body>
void contained(Body&& body) noexcept {
  int& depth = depth_in_probe();
  const Time start = depth++ == 0 ? now() : 0;
  const int saved_errno = errno;
  try {
    body();
  } catch (const probe::Failure& failure) {
    report_loss(failure.what(), failure.remedy);
  } catch (const std::exception& error) {
    report_loss(error.what());
  }
  errno = saved_errno;
  if (--depth == 0) time_in_probe() += now() - start;
}

// For hooks and callbacks: also ignores those that our own calls set off.
template <class Body>
void guarded(Body&& body) noexcept {
  if (depth_in_probe() == 0) contained(body);
}

}  // namespace bwprobe::guest

// What the timeline library exports. Called once, when CUDA starts. Gives the newest CUDA whose
// calls it sees, or 0 if it could not start.
extern "C" BWPROBE_EXPORT std::uint32_t bwprobe_start_view();
