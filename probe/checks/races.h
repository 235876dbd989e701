#pragma once

#include <cstdint>

#include "capture/anywhere.h"

// Finds races on one byte of shared memory. Two accesses race if they are by different threads, one
// writes, and no barrier lies between them. That does not depend on the order in which they ran.

namespace bwprobe::replay {

// Past these counts, no more races are found.
inline constexpr unsigned kMostBarriers = 0xffff;
inline constexpr unsigned kMostWarpSyncs = 0x7ff;

enum class Hazard : std::uint8_t { kNone, kInWarp, kBetweenWarps };

struct SharedAccess {
  enum class Kind : std::uint8_t { kRead, kWrite, kAtomic };

  Kind kind;
  unsigned thread;
  unsigned barriers;    // That the thread has passed.
  unsigned warp_syncs;  // That its warp has, since the last of those; kMostWarpSyncs if it is by
                        // the whole warp.
  std::uint8_t value;   // That is written.
};

// What has been done to the byte since the last barrier. It is 64 bits, so one atomic replaces it.
struct ByteHistory {
  // Who has accessed it, as seen from the thread that is noted.
  enum Reach : std::uint8_t { kNobody, kThread, kWarpBeforeSync, kWarp, kBlock };

  std::uint64_t barriers : 16;
  std::uint64_t warp_syncs : 11;
  std::uint64_t writer : 10;
  std::uint64_t writers : 3;
  std::uint64_t reader : 10;
  std::uint64_t readers : 3;
  std::uint64_t value : 8;
  std::uint64_t is_agreed : 1;  // Several wrote the same value, so it does not matter which did.
  std::uint64_t is_atomic : 1;

  BWPROBE_ANYWHERE static Hazard against(unsigned reach, unsigned noted,
                                         const SharedAccess& access) {
    if (reach == kNobody) return Hazard::kNone;
    if (reach == kBlock || noted / 32 != access.thread / 32) return Hazard::kBetweenWarps;
    const bool is_other_lane = reach == kWarp || (reach == kThread && noted != access.thread);
    return is_other_lane && access.warp_syncs < kMostWarpSyncs ? Hazard::kInWarp : Hazard::kNone;
  }

  BWPROBE_ANYWHERE static unsigned joined(unsigned reach, unsigned noted,
                                          const SharedAccess& access) {
    if (against(reach, noted, access) == Hazard::kBetweenWarps) return kBlock;
    if (access.warp_syncs == kMostWarpSyncs) return kWarpBeforeSync;
    return against(reach, noted, access) == Hazard::kInWarp ? kWarp : kThread;
  }

  BWPROBE_ANYWHERE static unsigned synced(unsigned reach) {
    return reach == kThread || reach == kWarp ? unsigned{kWarpBeforeSync} : reach;
  }

  // `reads_may_spin` if plain reads belong to loops of compare-and-swap.
  BWPROBE_ANYWHERE Hazard add(const SharedAccess& access, bool reads_may_spin) {
    using Kind = SharedAccess::Kind;
    if (barriers != access.barriers) *this = {};
    if (warp_syncs != access.warp_syncs) {
      writers = synced(writers) & 7;
      readers = synced(readers) & 7;
    }
    barriers = access.barriers & kMostBarriers;
    warp_syncs = access.warp_syncs & kMostWarpSyncs;
    const Hazard with_writer = against(writers, writer, access);
    const Hazard with_reader = against(readers, reader, access);
    if (access.kind == Kind::kRead) {
      const unsigned reach = joined(readers, reader, access);
      if (reach < kWarp) reader = access.thread & 0x3ff;
      readers = reach & 7;
      return is_agreed != 0 || (is_atomic != 0 && reads_may_spin) ? Hazard::kNone : with_writer;
    }
    const bool is_atomic_now = access.kind == Kind::kAtomic;
    if (!is_atomic_now && is_atomic == 0 && with_writer != Hazard::kNone && value == access.value) {
      is_agreed = 1;
      return Hazard::kNone;
    }
    const Hazard first = is_atomic_now && is_atomic != 0 ? Hazard::kNone : with_writer;
    const Hazard second = is_atomic_now && reads_may_spin ? Hazard::kNone : with_reader;
    const unsigned reach = joined(writers, writer, access);
    if (reach < kWarp) writer = access.thread & 0x3ff;
    writers = reach & 7;
    value = access.value;
    is_agreed = 0;
    is_atomic = is_atomic_now ? 1 : 0;
    return first > second ? first : second;
  }
};
static_assert(sizeof(ByteHistory) == 8);

}  // namespace bwprobe::replay
