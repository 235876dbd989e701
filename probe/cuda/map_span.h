#pragma once

#include "probe/cuda/device_memory.h"
#include "probe/cuda/spans.h"

namespace bwprobe::probe {

// Gives reserved addresses memory, which lasts until they are unmapped.
inline void map_span(const Span& span, CUdevice device) {
  CUmemAccessDesc access{.flags = CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  access.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  access.location.id = device;
  CUmemAllocationProp kind{.type = CU_MEM_ALLOCATION_TYPE_PINNED, .location = access.location};
  if (span.on_host) kind.location = {CU_MEM_LOCATION_TYPE_HOST_NUMA};
  CUmemGenericAllocationHandle memory = 0;
  BWPROBE_DRIVER(cuMemCreate, &memory, span.size(), &kind, 0);
  BWPROBE_DRIVER(cuMemMap, span.start, span.size(), 0, memory, 0);
  BWPROBE_DRIVER(cuMemRelease, memory);
  BWPROBE_DRIVER(cuMemSetAccess, span.start, span.size(), &access, 1);
}

}  // namespace bwprobe::probe
