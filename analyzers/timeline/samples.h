#pragma once

#include <span>

#include "analyzers/timeline/kernel_groups.h"

// Which samples stand for a group's launches.

namespace bwprobe {

// One launch of a group, as the program ran it.
struct GroupMember {
  Time duration;
  std::uint64_t ordinal;
  Time crowded;
  std::uint32_t arguments;  // Their digest; 0 if unknown.
  bool faulted;             // It waited for managed memory, so its time is not its own.
  bool is_unsaved;
};

inline LaunchKey key_of(const KernelShape& shape, std::uint64_t ordinal) {
  return {shape.name, shape.grid, shape.block, ordinal, shape.in_graph};
}

// Which count gives each shape's ordinals. Those that differ only in their shared memory or their
// GPU share one.
std::vector<std::size_t> tally_of_each_shape(const Process& process);

void attach_samples(const Capture& capture, std::span<const GroupMember> members,
                    KernelGroup& group);

}  // namespace bwprobe
