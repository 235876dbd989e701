#pragma once

#include <map>

#include "capture/samples.h"
#include "probe/addresses/footprint.h"
#include "probe/addresses/sample_buffer.h"

namespace bwprobe::probe {

// The sample that the patch left in the buffer. Instructions have their program counters as their
// offsets, and no locations yet.
AddressSample decode_buffer(const SampleBuffer& buffer, const LaunchKey& launch,
                            const AllocationMap& allocations);

}  // namespace bwprobe::probe
