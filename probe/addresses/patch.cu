// Runs before each memory instruction of a sampled launch. Every warp adds to the launch's distinct
// bytes, and a few record their addresses.
//
// Everything is inlined. A patch that votes on whether there is work, and calls a function if so,
// is a quarter faster, but a cooperative launch and cuFFT faulted under it (CUDA 13.0).

#include <sanitizer_patching.h>

#include "probe/addresses/patch.cuh"
#include "probe/addresses/sample_buffer.h"

namespace {

using namespace bwprobe::probe;

__device__ __forceinline__ uint64_t block_index() {
  return (uint64_t{blockIdx.z} * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
}

// Which of the sampled warps this is, or -1. A warp that is picked twice uses the first pick.
__device__ __forceinline__ int index_of_warp(unsigned thread) {
  const uint64_t blocks = uint64_t{gridDim.x} * gridDim.y * gridDim.z;
  const uint64_t block = block_index();
#pragma unroll
  for (int b = 0; b < kSampledBlocks; ++b) {
    if (sampled_block(b, blocks) != block) continue;
    const unsigned warps = (blockDim.x * blockDim.y * blockDim.z + 31) / 32;
#pragma unroll
    for (int w = 0; w < kSampledWarpsPerBlock; ++w) {
      if (sampled_warp(w, warps) == thread / 32) return b * kSampledWarpsPerBlock + w;
    }
    return -1;
  }
  return -1;
}

// Atomics, because the diverged parts of a warp can be here at the same time.
__device__ __forceinline__ int claim_slot(InstructionSlot* slots, unsigned long long key) {
  for (int probe = 0; probe < kInstructionSlots; ++probe) {
    const int index = (key / 16 + probe) % kInstructionSlots;
    const unsigned long long owner = atomicCAS(&slots[index].key, 0, key);
    if (owner == 0 || owner == key) return index;
  }
  return -1;
}

__device__ __forceinline__ void add(SectorSet& set, uint64_t key, unsigned read, unsigned written) {
  const int level = level_of(key);
  // The cached value may be old, but it turns most keys away without a trip to L2.
  if (level < __ldca(&set.lowest_level) || level < __ldcv(&set.lowest_level)) return;
  for (unsigned probe = 0; probe < kMostProbes; ++probe) {
    SectorEntry& entry = set.levels[level][(first_slot_of(key) + probe) % kSlotsInLevel];
    unsigned long long owner = __ldcg(&entry.key);
    if (owner == 0) owner = atomicCAS(&entry.key, 0, key);
    if (owner != 0 && owner != key) continue;
    if (owner == 0) entry.block = static_cast<unsigned>(block_index());
    // What the launch has written itself need not come from memory.
    const unsigned own = __ldcg(&entry.written);
    if ((read & ~own & ~__ldcg(&entry.read)) != 0) atomicOr(&entry.read, read & ~own);
    if ((read & ~own) != 0 && __ldcg(&entry.asked) < kMostAsked)
      atomicAdd(&entry.asked, __popc(read & ~own));
    if ((written & ~own) != 0) atomicOr(&entry.written, written);
    return;
  }
  atomicMax(&set.lowest_level, level + 1);
}

template <bool kCountsBlocks = true>
__device__ __forceinline__ void count_bytes(void* user_data, uint64_t address, uint32_t size,
                                            uint32_t flags) {
  auto* buffer = static_cast<SampleBuffer*>(user_data);
  if (buffer == nullptr || (flags & SANITIZER_MEMORY_DEVICE_FLAG_PREFETCH) != 0) return;
  const bool reads = (flags & SANITIZER_MEMORY_DEVICE_FLAG_READ) != 0;
  const bool writes = (flags & SANITIZER_MEMORY_DEVICE_FLAG_WRITE) != 0;
  for (const uint64_t end = address + size; address < end; address = (address | 31) + 1) {
    const unsigned first = address % 32;
    const unsigned bytes = ~0U >> (32 - min(end - address, uint64_t{32 - first})) << first;
    add(buffer->sectors, address / 32, reads ? bytes : 0, writes ? bytes : 0);
    if (writes) add(buffer->written_sectors, address / 32, 0, bytes);
  }
  if (reads && writes && __ldca(&buffer->has_atomics) == 0) buffer->has_atomics = 1;
  if (kCountsBlocks && writes) add(buffer->writing_blocks, kBlockKey | block_index(), 0, 0);
}

__device__ __forceinline__ void record(void* user_data, uint64_t key, uint64_t address,
                                       uint32_t width, uint32_t flags) {
  if (user_data == nullptr) return;
  const unsigned thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  const unsigned lanes = __activemask();
  const int warp = index_of_warp(thread);
  if (warp < 0) return;
  auto* buffer = static_cast<SampleBuffer*>(user_data);
  InstructionSlot* slots =
      buffer->slots[warp / kSampledWarpsPerBlock][warp % kSampledWarpsPerBlock];

  const int lane = thread % 32;
  const int leader = __ffs(lanes) - 1;
  int place = -1;
  if (lane == leader) {
    if (const int index = claim_slot(slots, key); index >= 0) {
      InstructionSlot& slot = slots[index];
      const unsigned request = min(atomicAdd(&slot.executions, 1), kRequestSlots - 1ull);
      atomicAdd(&slot.active_lanes, __popc(lanes));
      slot.width = width;
      slot.flags = flags;
      slot.requests[request].lanes = lanes;
      place = index * kRequestSlots + request;
    } else {
      buffer->overflowed = 1;
    }
  }
  place = __shfl_sync(lanes, place, leader);
  if (place >= 0)
    slots[place / kRequestSlots].requests[place % kRequestSlots].addresses[lane] = address;
}

}  // namespace

// Lanes part ways while they count, so the request is recorded first.
PATCH(bwprobe_global_access, void* pointer, uint32_t width, uint32_t flags, const void*) {
  const unsigned lanes = __activemask();
  const auto address = reinterpret_cast<uint64_t>(pointer);
  record(user_data, pc | kGlobalSlot, address, width, flags);
  count_bytes(user_data, address, width, flags);
  __syncwarp(lanes);
  return SANITIZER_PATCH_SUCCESS;
}

PATCH(bwprobe_shared_access, void* address, uint32_t width, uint32_t flags, const void*) {
  record(user_data, pc | kSharedSlot, reinterpret_cast<uint64_t>(address), width, flags);
  return SANITIZER_PATCH_SUCCESS;
}

PATCH(bwprobe_local_access, void* address, uint32_t width, uint32_t flags, const void*) {
  record(user_data, pc | kLocalSlot, reinterpret_cast<uint64_t>(address), width, flags);
  return SANITIZER_PATCH_SUCCESS;
}

// ldmatrix and stmatrix. Eight lanes give the rows of each matrix, and the others' addresses mean
// nothing.
PATCH(bwprobe_matrix_access, uint32_t address, uint32_t width, uint32_t flags, uint32_t matrices,
      const void*) {
  const unsigned lanes = __activemask();
  unsigned lane = 0;
  asm("mov.u32 %0, %%laneid;" : "=r"(lane));
  if (lane < 8 * matrices) record(user_data, pc | kSharedSlot, address, width, flags);
  __syncwarp(lanes);
  return SANITIZER_PATCH_SUCCESS;
}

// cp.async is a global load and a shared store in one. Its source is null when it only zero-fills.
PATCH(bwprobe_async_copy, void* source, uint32_t destination, uint32_t width) {
  const unsigned lanes = __activemask();
  record(user_data, pc | kSharedSlot, destination, width, SANITIZER_MEMORY_DEVICE_FLAG_WRITE);
  if (const auto address = reinterpret_cast<uint64_t>(source); address != 0) {
    record(user_data, pc | kGlobalSlot, address, width, SANITIZER_MEMORY_DEVICE_FLAG_READ);
    count_bytes(user_data, address, width, SANITIZER_MEMORY_DEVICE_FLAG_READ);
  }
  __syncwarp(lanes);
  return SANITIZER_PATCH_SUCCESS;
}

// These two are for a launch whose bytes are followed, but whose warps are not sampled.
PATCH(bwprobe_followed_global_access, void* pointer, uint32_t width, uint32_t flags, const void*) {
  const unsigned lanes = __activemask();
  count_bytes<false>(user_data, reinterpret_cast<uint64_t>(pointer), width, flags);
  __syncwarp(lanes);
  return SANITIZER_PATCH_SUCCESS;
}

PATCH(bwprobe_followed_async_copy, void* source, uint32_t, uint32_t width) {
  const unsigned lanes = __activemask();
  if (const auto address = reinterpret_cast<uint64_t>(source); address != 0)
    count_bytes(user_data, address, width, SANITIZER_MEMORY_DEVICE_FLAG_READ);
  __syncwarp(lanes);
  return SANITIZER_PATCH_SUCCESS;
}

BULK_PATCHES(count_bytes)
