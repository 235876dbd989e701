#include "probe/replay/address_space.h"

#include "probe/cuda/device_memory.h"

namespace bwprobe::replay {

bool map_spans(const std::vector<Span>& mapped, CUdevice device) {
  for (const Span& span : spans_to_reserve(mapped)) {
    CUdeviceptr granted = 0;
    BWPROBE_DRIVER(cuMemAddressReserve, &granted, span.size(), 0, span.start, 0);
    if (granted != span.start) return false;
  }
  CUmemAccessDesc access{.flags = CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  access.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  access.location.id = device;
  for (const Span& span : mapped) {
    CUmemAllocationProp kind{.type = CU_MEM_ALLOCATION_TYPE_PINNED, .location = access.location};
    if (span.on_host) kind.location = {CU_MEM_LOCATION_TYPE_HOST_NUMA};
    CUmemGenericAllocationHandle memory = 0;
    BWPROBE_DRIVER(cuMemCreate, &memory, span.size(), &kind, 0);
    BWPROBE_DRIVER(cuMemMap, span.start, span.size(), 0, memory, 0);
    BWPROBE_DRIVER(cuMemSetAccess, span.start, span.size(), &access, 1);
  }
  return true;
}

}  // namespace bwprobe::replay
