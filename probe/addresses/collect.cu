// Moves a launch's sectors to the host, and leaves their tables empty. A step may have thousands of
// launches, and copying and clearing the whole tables takes several times as long as most of those.

#include "probe/addresses/sample_buffer.h"

using namespace bwprobe::probe;

__device__ unsigned g_counts[2];
__device__ unsigned g_finished_blocks;

__device__ void move_entry(SectorSet& set, TouchedSectors::List& list, unsigned& count) {
  const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
  const int level = static_cast<int>(index / kSlotsInLevel);
  SectorEntry& entry = set.levels[level][index % kSlotsInLevel];
  if (entry.key == 0) return;
  if (level >= set.lowest_level) list.entries[atomicAdd(&count, 1)] = entry;
  entry = {};
}

__device__ void finish(SectorSet& set, TouchedSectors::List& list, unsigned& count) {
  list.count = atomicExch(&count, 0);
  list.level = atomicExch(&set.lowest_level, 0);
}

extern "C" __global__ void __launch_bounds__(kCollectingThreads)
    bwprobe_collect(SampleBuffer* buffer, TouchedSectors* touched) {
  move_entry(buffer->sectors, touched->sectors, g_counts[0]);
  move_entry(buffer->written_sectors, touched->written_sectors, g_counts[1]);
  __syncthreads();
  if (threadIdx.x != 0) return;
  __threadfence();
  if (atomicInc(&g_finished_blocks, gridDim.x - 1) != gridDim.x - 1) return;
  finish(buffer->sectors, touched->sectors, g_counts[0]);
  finish(buffer->written_sectors, touched->written_sectors, g_counts[1]);
  touched->has_atomics = atomicExch(&buffer->has_atomics, 0);
}
