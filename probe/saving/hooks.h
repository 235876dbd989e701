#pragma once

#include <cupti.h>

#include <array>

// What the journal needs of the driver's calls, apart from the work and the allocations that the
// timeline records.

namespace bwprobe::probe {

class Saver;

struct Hook {
  void (*before)(Saver&, const void* parameters) = nullptr;
  void (*after)(Saver&, const void* parameters) = nullptr;  // If the call succeeded.
};

extern const std::array<Hook, CUPTI_DRIVER_TRACE_CBID_SIZE> kHooks;

}  // namespace bwprobe::probe
