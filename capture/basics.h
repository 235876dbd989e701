#pragma once

#include <compare>
#include <cstdint>
#include <string>

#include "capture/fields.h"

namespace bwprobe {

// Nanoseconds. Instants are on the recording machine's monotonic clock.
using Time = std::int64_t;
inline constexpr Time kSecond = 1'000'000'000;

inline constexpr std::uint32_t kWarpSize = 32;
inline constexpr std::uint32_t kNoIndex = UINT32_MAX;

// The numbers are part of the file format.
enum class RecordType : std::uint8_t {
  kEnd = 0,
  kRecording = 1,
  kOutputLine = 2,
  kLoss = 3,
  kCeilings = 4,
  kCounterSample = 5,
  kAddressSample = 6,
  kProcess = 7,
  kDevice = 8,
  kSite = 9,
  kStream = 10,
  kKernelShape = 11,
  kCall = 12,
  kKernelRun = 13,
  kTransfer = 14,
  kClockRead = 15,
  kRangeMark = 16,
  kOverhead = 17,
  kMigration = 18,
  kLaunchFailure = 19,
  kDebugFunction = 20,
  kPlan = 21,  // From the launcher to the probe; never in a capture.
  kTracingCost = 22,
  kTimingMode = 23,
  kParentKernel = 24,
  kLineSample = 25,
  kFollowedWork = 26,
  kUnreplayedKernel = 27,
  kStallSample = 28,
  kHostSample = 29,
  kTensorOp = 30,
  kCallInOp = 31,
  kLibrary = 32,
};

enum class View : std::uint8_t { kTimeline, kCounters, kAddresses };

constexpr const char* name_of(View view) {
  switch (view) {
    case View::kTimeline:
      return "timeline";
    case View::kCounters:
      return "counters";
    case View::kAddresses:
      return "addresses";
  }
  return "unknown";
}

struct Dim3 {
  std::uint32_t x = 1;
  std::uint32_t y = 1;
  std::uint32_t z = 1;
  BWPROBE_FIELDS(x, y, z)

  [[nodiscard]] std::uint64_t count() const { return std::uint64_t{x} * y * z; }
  bool operator==(const Dim3&) const = default;
  bool operator<(const Dim3& other) const { return fields() < other.fields(); }
};

// A place in the program. Without debug information only `function` is known.
struct Location {
  std::string file;
  std::uint32_t line = 0;
  std::string function;
  std::string text;  // The source line, if the file was there when recording.
  BWPROBE_FIELDS(file, line, function, text)

  [[nodiscard]] bool has_line() const { return line != 0; }
  bool operator==(const Location&) const = default;
};

}  // namespace bwprobe
