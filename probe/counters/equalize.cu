// Makes memory and its backup equal. It writes only what differs, so that it leaves no lines in L2
// that the counted launch would have to write back.

#include "probe/counters/stretch.h"

using bwprobe::probe::Stretch;

extern "C" __global__ void bwprobe_equalize(const Stretch* stretches, char* backup, bool saves) {
  const Stretch stretch = stretches[blockIdx.x];
  char* const original = reinterpret_cast<char*>(stretch.address);
  char* const to = saves ? backup + stretch.offset : original;
  const char* const from = saves ? original : backup + stretch.offset;
  const size_t vectors = stretch.address % sizeof(uint4) == 0 ? stretch.size / sizeof(uint4) : 0;
  for (size_t i = threadIdx.x; i < vectors; i += blockDim.x) {
    const uint4 right = reinterpret_cast<const uint4*>(from)[i];
    const uint4 now = reinterpret_cast<const uint4*>(to)[i];
    if (now.x != right.x || now.y != right.y || now.z != right.z || now.w != right.w)
      reinterpret_cast<uint4*>(to)[i] = right;
  }
  for (size_t i = vectors * sizeof(uint4) + threadIdx.x; i < stretch.size; i += blockDim.x) {
    if (to[i] != from[i]) to[i] = from[i];
  }
}
