// Stands in front of libc's clocks. std::chrono, OpenMP, MPI, Fortran and Python all end up here.

#include <sys/time.h>

#include <array>
#include <atomic>
#include <ctime>

#include "probe/guest/guest.h"
#include "probe/guest/modules.h"
#include "probe/guest/python_site.h"
#include "probe/guest/session.h"

namespace bwprobe::guest {
namespace {

constexpr std::uint64_t kMaxReads = 20'000'000;

enum class Origin : std::uint8_t { kTooling, kNative, kPython };

struct KnownCaller {
  std::uintptr_t address;
  Origin origin;
};

thread_local std::array<KnownCaller, 128> g_callers;

// The driver reads the clock hundreds of times a launch, so this has to be a few instructions.
Origin origin_of(std::uintptr_t caller) {
  KnownCaller& known = g_callers[mix(0, caller) % g_callers.size()];
  if (known.address != caller) {
    const Module module = module_of(caller);
    known = {caller, module.is_tooling()             ? Origin::kTooling
                     : is_python_interpreter(module) ? Origin::kPython
                                                     : Origin::kNative};
  }
  return known.origin;
}

void record_read(const void* return_address, std::int32_t clock, Time value) {
  const auto caller = reinterpret_cast<std::uintptr_t>(return_address);
  if (!is_tracing() || !records_timeline()) return;
  const Origin origin = origin_of(caller);
  if (origin == Origin::kTooling) return;
  guarded([&] {
    const Time time = clock == CLOCK_MONOTONIC ? value : now();
    if (origin == Origin::kPython && !is_read_for_script(clock, caller)) return;
    const std::optional<std::uint32_t> site =
        origin == Origin::kPython ? python_site() : call_site(caller);
    // Outside a script, the interpreter reads the clock only to schedule its threads.
    if (!site) return;
    latest_timer_mark().store(time, std::memory_order_relaxed);
    if (const std::uint64_t count = ++recorded_clock_reads(); count > kMaxReads) {
      if (count == kMaxReads + 1)
        report_loss("clock reads after the first 20 million were not recorded");
      return;
    }
    append(ClockRead{time, thread_id(), *site, clock, value});
  });
}

int real_clock_gettime(clockid_t clock, timespec* value) {
  static auto* const real = next_definition<int(clockid_t, timespec*)>("clock_gettime");
  return real(clock, value);
}

Time nanoseconds(const timespec& value) { return value.tv_sec * kSecond + value.tv_nsec; }

}  // namespace

std::atomic<Time>& latest_timer_mark() {
  static std::atomic<Time> time = 0;
  return time;
}

Time now() {
  timespec value{};
  real_clock_gettime(CLOCK_MONOTONIC, &value);
  return nanoseconds(value);
}

}  // namespace bwprobe::guest

using namespace bwprobe;
using namespace bwprobe::guest;

// libc's declarations name their parameters with reserved identifiers.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

BWPROBE_EXPORT int clock_gettime(clockid_t clock, timespec* value) noexcept {
  const int result = real_clock_gettime(clock, value);
  if (result == 0) record_read(__builtin_return_address(0), clock, nanoseconds(*value));
  return result;
}

BWPROBE_EXPORT int timespec_get(timespec* value, int base) noexcept {
  static auto* const real = next_definition<int(timespec*, int)>("timespec_get");
  const int result = real(value, base);
  if (result != 0) record_read(__builtin_return_address(0), CLOCK_REALTIME, nanoseconds(*value));
  return result;
}

// Under a name of its own, since libc before 2.31 declares another type for the zone.
BWPROBE_EXPORT int hook_gettimeofday(timeval* value, void* zone) noexcept asm("gettimeofday");
int hook_gettimeofday(timeval* value, void* zone) noexcept {
  static auto* const real = next_definition<int(timeval*, void*)>("gettimeofday");
  const int result = real(value, zone);
  // Null is allowed when only the zone is wanted.
  if (result == 0 && value != nullptr) {
    record_read(__builtin_return_address(0), ClockRead::kGettimeofday,
                nanoseconds({value->tv_sec, value->tv_usec * 1000}));
  }
  return result;
}

BWPROBE_EXPORT clock_t clock() noexcept {
  static auto* const real = next_definition<clock_t()>("clock");
  const clock_t ticks = real();
  record_read(__builtin_return_address(0), ClockRead::kCpuClock,
              ticks * (kSecond / CLOCKS_PER_SEC));
  return ticks;
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
