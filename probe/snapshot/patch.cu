// Runs before each access of a saved launch to global memory, and keeps what a store overwrites.

#include "probe/addresses/patch.cuh"
#include "probe/snapshot/watch.h"

namespace {

using namespace bwprobe::probe;

__device__ __forceinline__ const Watched* buffer_at(const Watch& watch, uint64_t address) {
  unsigned low = 0;
  for (unsigned high = watch.count; low < high;) {
    const unsigned middle = (low + high) / 2;
    if (watch.buffers[middle].end <= address) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low < watch.count && watch.buffers[low].start <= address ? &watch.buffers[low] : nullptr;
}

// Of the threads that write a byte, the one that marks it first has read it before any stores.
__device__ __forceinline__ void keep_old(const Watch& watch, uint64_t sector, uint64_t offset,
                                         unsigned bytes) {
  const uint4 low = __ldcv(reinterpret_cast<const uint4*>(sector));
  const uint4 high = __ldcv(reinterpret_cast<const uint4*>(sector) + 1);
  const unsigned words[] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
  __threadfence();
  const unsigned ours = bytes & ~atomicOr(&watch.written[offset / 32], bytes);
#pragma unroll
  for (int word = 0; word < 8; ++word) {
    uint8_t* old = watch.old + offset + 4 * word;
    const unsigned mask = ours >> 4 * word & 0xf;
    if (mask == 0xf) {
      *reinterpret_cast<unsigned*>(old) = words[word];
    } else if (mask != 0) {
#pragma unroll
      for (int byte = 0; byte < 4; ++byte) {
        if ((mask >> byte & 1) != 0) old[byte] = words[word] >> 8 * byte;
      }
    }
  }
}

__device__ __forceinline__ void note(void* user_data, uint64_t address, uint32_t size,
                                     uint32_t flags) {
  if (user_data == nullptr || (flags & SANITIZER_MEMORY_DEVICE_FLAG_PREFETCH) != 0) return;
  Watch& watch = *static_cast<Watch*>(user_data);
  const Watched* buffer = buffer_at(watch, address);
  if (buffer == nullptr) return;
  const bool reads = (flags & SANITIZER_MEMORY_DEVICE_FLAG_READ) != 0;
  const bool writes = (flags & SANITIZER_MEMORY_DEVICE_FLAG_WRITE) != 0;
  if (reads && writes && watch.has_atomics == 0) watch.has_atomics = 1;
  for (const uint64_t end = min(address + size, buffer->end); address < end;
       address = (address | 31) + 1) {
    const unsigned first = address % 32;
    const unsigned bytes = ~0U >> (32 - min(end - address, uint64_t{32 - first})) << first;
    const uint64_t offset = buffer->offset + (address - buffer->start) - first;
    const uint64_t page = offset / kPageBytes;
    if (watch.touched_pages[page] == 0) watch.touched_pages[page] = 1;
    if (writes && watch.written_pages[page] == 0) watch.written_pages[page] = 1;
    const unsigned fresh = bytes & ~__ldcg(&watch.written[offset / 32]);
    if (reads && (fresh & ~__ldcg(&watch.read[offset / 32])) != 0)
      atomicOr(&watch.read[offset / 32], fresh);
    if (writes && fresh != 0) keep_old(watch, address - first, offset, fresh);
  }
}

}  // namespace

PATCH(bwprobe_global_access, void* pointer, uint32_t width, uint32_t flags, const void*) {
  const unsigned lanes = __activemask();
  note(user_data, reinterpret_cast<uint64_t>(pointer), width, flags);
  __syncwarp(lanes);
  return SANITIZER_PATCH_SUCCESS;
}

PATCH(bwprobe_async_copy, void* source, uint32_t, uint32_t width) {
  const unsigned lanes = __activemask();
  note(user_data, reinterpret_cast<uint64_t>(source), width, SANITIZER_MEMORY_DEVICE_FLAG_READ);
  __syncwarp(lanes);
  return SANITIZER_PATCH_SUCCESS;
}

BULK_PATCHES(note)
