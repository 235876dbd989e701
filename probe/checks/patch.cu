// Runs before each access and each barrier of a kernel that is checked. It notes the bytes of
// global memory that are read and written, and looks for races in the shared memory of some blocks.

#include "probe/addresses/patch.cuh"
#include "probe/checks/races.h"
#include "probe/checks/trace.h"
#include "probe/cuda/traits.h"

namespace {

using bwprobe::kSteers;
using namespace bwprobe::replay;

constexpr unsigned kRead = SANITIZER_MEMORY_DEVICE_FLAG_READ;
constexpr unsigned kWrite = SANITIZER_MEMORY_DEVICE_FLAG_WRITE;
constexpr unsigned kSteeringWords = 0x01010101U * kSteers;

__device__ __forceinline__ void sight(Sighting& sighting, uint64_t pc, uint64_t address,
                                      uint64_t bytes) {
  if (atomicAdd(&sighting.bytes, bytes) == 0) sighting.pc = pc;
  atomicMin(&sighting.address, address);
}

__device__ __forceinline__ void set_bits(unsigned* word, unsigned bits) {
  if ((bits & ~__ldcg(word)) != 0) atomicOr(word, bits);
}

__device__ __forceinline__ void mark(unsigned* bitmap, uint64_t offset, uint64_t end) {
  for (; offset < end; offset = (offset | 31) + 1) {
    const unsigned first = offset % 32;
    set_bits(&bitmap[offset / 32], ~0U >> (32 - min(end - offset, uint64_t{32 - first})) << first);
  }
}

__device__ __forceinline__ void note_global(void* user_data, uint64_t pc, uint64_t address,
                                            uint32_t size, uint32_t flags) {
  if (user_data == nullptr || (flags & SANITIZER_MEMORY_DEVICE_FLAG_PREFETCH) != 0) return;
  Trace& trace = *static_cast<Trace*>(user_data);
  unsigned low = 0;
  for (unsigned high = trace.count; low < high;) {
    const unsigned middle = (low + high) / 2;
    if (trace.places[middle].end <= address) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  for (; low < trace.count && trace.places[low].start < address + size; ++low) {
    const Place place = trace.places[low];
    const uint64_t from = max(address, place.start);
    const uint64_t bytes = min(address + size, place.end) - from;
    if (place.offset >= kUnallocated) {
      if ((flags & kWrite) != 0) sight(trace.stray, pc, from, bytes);
      // An asynchronous copy is reported whole, even if it reads only its first bytes.
      if ((flags & kWrite) == 0 && place.offset == kUnallocated && from == address)
        sight(trace.outside, pc, from, bytes);
      continue;
    }
    const uint64_t offset = place.offset + (from - place.start);
    if ((flags & kRead) != 0) mark(trace.read, offset, offset + bytes);
    if ((flags & kWrite) != 0) mark(trace.written, offset, offset + bytes);
    if (trace.traits == nullptr) continue;
    const uint64_t op = (pc - trace.first_pc) / 16;
    const unsigned traits = op < trace.ops ? trace.traits_of_ops[op] : kSteeringWords;
    for (uint64_t word = offset / 4; traits != 0 && 4 * word < offset + bytes; ++word) {
      const unsigned nth = (word - offset / 4 + (from - address) / 4) % 4;
      set_bits(&trace.traits[word / 4], (traits >> 8 * nth & 0xff) << 8 * (word % 4));
    }
  }
}

__device__ __forceinline__ unsigned thread_index() {
  return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}

// Which of the watched blocks this is, or -1.
__device__ __forceinline__ int watched_block(const void* user_data) {
  if (user_data == nullptr) return -1;
  const uint64_t stride = static_cast<const Trace*>(user_data)->block_stride;
  const uint64_t block = (uint64_t{blockIdx.z} * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  if (block + 1 == uint64_t{gridDim.x} * gridDim.y * gridDim.z) return kWatchedBlocks - 1;
  int found = -1;
#pragma unroll
  for (int i = 0; i < kWatchedBlocks - 1; ++i) found = block == i * stride ? i : found;
  return found;
}

// Without `values`, each written byte is taken to be `value`.
__device__ __forceinline__ void note_shared(void* user_data, uint64_t pc, uint32_t address,
                                            uint32_t size, uint32_t flags, const void* values,
                                            uint8_t value, bool is_by_warp) {
  if (user_data == nullptr) return;
  Trace& trace = *static_cast<Trace*>(user_data);
  address &= 0xffffff;  // Above is the block's place in its cluster.
  if (address >= trace.shared_bytes) return sight(trace.outside_shared, pc, address, size);
  const int block = watched_block(user_data);
  if (block < 0) return;
  const unsigned thread = thread_index();
  BlockClocks& clocks = trace.clocks[block];
  using Kind = SharedAccess::Kind;
  SharedAccess access{
      (flags & kWrite) == 0  ? Kind::kRead
      : (flags & kRead) == 0 ? Kind::kWrite
                             : Kind::kAtomic,
      thread, __ldcv(&clocks.barriers[thread]),
      is_by_warp ? kMostWarpSyncs : min(__ldcv(&clocks.warp_syncs[thread / 32]), kMostWarpSyncs),
      value};
  if (access.barriers >= kMostBarriers) return;
  size = min(size, trace.shared_bytes - address);
  for (unsigned byte = 0; byte < size; ++byte) {
    if (access.kind == Kind::kWrite && values != nullptr)
      access.value = static_cast<const uint8_t*>(values)[byte];
    unsigned long long* slot =
        &trace.histories[uint64_t{trace.shared_bytes} * block + address + byte];
    Hazard hazard = Hazard::kNone;
    for (unsigned long long seen = __ldcv(slot);;) {
      ByteHistory history;
      memcpy(&history, &seen, sizeof seen);
      hazard = history.add(access, trace.reads_may_spin);
      const unsigned long long old = seen;
      unsigned long long changed = 0;
      memcpy(&changed, &history, sizeof changed);
      if (changed == old || (seen = atomicCAS(slot, old, changed)) == old) break;
    }
    if (hazard != Hazard::kNone && trace.hazards[static_cast<int>(hazard)] == 0)
      trace.hazards[static_cast<int>(hazard)] = pc;
  }
}

__device__ __forceinline__ void note_barrier(void* user_data) {
  const int block = watched_block(user_data);
  if (block < 0) return;
  BlockClocks& clocks = static_cast<Trace*>(user_data)->clocks[block];
  atomicAdd(&clocks.barriers[thread_index()], 1);
  atomicExch(&clocks.warp_syncs[thread_index() / 32], 0);
  __threadfence();
}

// The parts of a warp may come at different times, and each counts. So whatever is done after the
// last has come has a higher count than all that was done before.
__device__ __forceinline__ void note_warp_sync(void* user_data, unsigned lanes) {
  const int block = watched_block(user_data);
  if (block < 0 || thread_index() % 32 != __ffs(lanes) - 1) return;
  atomicAdd(&static_cast<Trace*>(user_data)->clocks[block].warp_syncs[thread_index() / 32], 1);
  __threadfence();
}

__device__ __forceinline__ void note_other_sync(void* user_data) {
  if (user_data != nullptr && static_cast<Trace*>(user_data)->has_other_sync == 0)
    static_cast<Trace*>(user_data)->has_other_sync = 1;
}

}  // namespace

// The lanes leave together, as they came.
#define TOGETHER(...)                    \
  const unsigned lanes = __activemask(); \
  __VA_ARGS__;                           \
  __syncwarp(lanes);                     \
  return SANITIZER_PATCH_SUCCESS

PATCH(bwprobe_global_access, void* pointer, uint32_t width, uint32_t flags, const void*) {
  TOGETHER(note_global(user_data, pc, reinterpret_cast<uint64_t>(pointer), width, flags));
}

PATCH(bwprobe_shared_access, void* address, uint32_t width, uint32_t flags, const void* values) {
  TOGETHER(note_shared(user_data, pc, reinterpret_cast<uint64_t>(address), width, flags, values, 0,
                       false));
}

// ldmatrix and stmatrix. Eight lanes give the rows of each matrix.
PATCH(bwprobe_matrix_access, uint32_t address, uint32_t width, uint32_t flags, uint32_t matrices,
      const void*) {
  TOGETHER(if (thread_index() % 32 < 8 * matrices)
               note_shared(user_data, pc, address, width, flags, nullptr, 0, true));
}

// cp.async counts as a store at the time that it is issued, of a value that its source stands for.
PATCH(bwprobe_async_copy, void* source, uint32_t destination, uint32_t width) {
  const auto address = reinterpret_cast<uint64_t>(source);
  TOGETHER(note_global(user_data, pc, address, width, kRead);
           note_shared(user_data, pc, destination, width, kWrite, nullptr,
                       address * 0x9e3779b97f4a7c15 >> 56, false));
}

PATCH(bwprobe_barrier, uint32_t, uint32_t threads, uint32_t) {
  const bool is_for_all = threads == 0 || threads >= blockDim.x * blockDim.y * blockDim.z;
  TOGETHER(is_for_all ? note_barrier(user_data) : note_other_sync(user_data));
}

PATCH(bwprobe_cuda_barrier, void*, uint32_t, uint32_t) { TOGETHER(note_other_sync(user_data)); }

PATCH(bwprobe_warp_sync, uint32_t) { TOGETHER(note_warp_sync(user_data, lanes)); }

extern "C" __device__ __noinline__ SanitizerPatchResult bwprobe_shuffle(void* user_data, uint64_t) {
  TOGETHER(note_warp_sync(user_data, lanes));
}

extern "C" __device__ __noinline__ SanitizerPatchResult bwprobe_cluster_barrier(void* user_data,
                                                                                uint64_t) {
  TOGETHER(note_barrier(user_data));
}

#define NOTE_BULK(user_data, ...) note_global(user_data, pc, __VA_ARGS__)
BULK_PATCHES(NOTE_BULK)
