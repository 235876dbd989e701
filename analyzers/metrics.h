#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "capture/basics.h"

// The figures of one launch that only a program reads, such as one that tunes the kernel.

namespace bwprobe {

struct NamedFigure {
  std::string_view name;  // It ends in its unit, unless it is a share.
  double value = 0;
};

// The loads of one array, or its stores and atomics.
struct BufferTraffic {
  Location location;  // Of the access with the most sectors.
  bool is_read = false;
  double size = 0;
  double requested = 0;
  double moved = 0;  // In whole sectors.
};

struct LaunchMetrics {
  std::vector<NamedFigure> counters;
  std::vector<NamedFigure> stalls;      // Shares of the warps' time.
  std::vector<NamedFigure> unit_loads;  // Shares of the launch's time.
  std::string_view occupancy_limiter;
  std::uint32_t blocks_per_sm = 0;
  double waves = 0;
  std::optional<double> local_bytes;  // Of each thread: its spills and its indexed arrays.
  std::optional<double> floor;
  std::optional<double> bytes_in_flight;
  std::optional<double> bytes_needed_in_flight;
  std::vector<BufferTraffic> buffers;
};

}  // namespace bwprobe
