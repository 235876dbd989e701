#pragma once

#include <cupti.h>

#include <array>
#include <optional>

#include "capture/timeline.h"
#include "probe/saving/transfers.h"

// The driver's calls that the timeline records, and how to read their arguments.

namespace bwprobe::probe {

struct Arguments {
  std::optional<CUstream> stream;
  std::uint64_t object = 0;
  std::uint64_t other = 0;
  std::uint64_t amount = 0;
  bool is_external = false;  // If its stream is capturing, the graph is to record the event.
};

struct Api {
  CallKind kind = CallKind::kLaunch;
  Arguments (*decode)(const void*) = nullptr;     // Null for a call that we don't watch.
  bool per_thread_default = false;                // The _ptsz and _ptds forms.
  Transfers (*transfers)(const void*) = nullptr;  // Of a copy or a memset.
};

using ApiTable = std::array<Api, CUPTI_DRIVER_TRACE_CBID_SIZE>;

extern const ApiTable kApis;

}  // namespace bwprobe::probe
