#pragma once

#include "analyzers/kernels/kernel_profile.h"

// From what a fix changes to the time that is left. Rules count; only this file turns their counts
// into time, at the rates that were measured on the GPU.

namespace bwprobe {

// Work in one launch that a fix does away with.
struct Waste {
  double lone_sectors = 0;    // Moved for a few of their bytes.
  double requests = 0;        // The warps' requests that have those sectors.
  double cached_sectors = 0;  // Touched twice, and fetched from DRAM once.
  double bank_passes = 0;     // Through shared memory.
  double atomic_turns = 0;    // At the L2 slice that has most.
  double dram_bytes = 0;
  double blocks = 0;
};

// The most time that it can cost this launch.
double cost_of(const KernelProfile& kernel, const Waste& waste);

// How far a fix lowers the resources that its rule lists. By default it removes their time.
struct Relief {
  // If so, the tuned kernels' ceiling is in reach; otherwise only that of threads like these.
  bool gives_threads_more = false;
  double thread_bytes = 0;  // Or that of threads that each move this many, if it is not 0.
  Resources also_lowers;    // In this kernel, beyond those that the rule lists.
  Resources only_partly;    // These keep `their_share` of their time.
  double their_share = 1;
  double share_of_launch =
      0;                  // What is left of the whole launch, when its work is only rearranged.
  bool is_rough = false;  // The fix is a direction, and is not expected to reach the ceiling.
  // If given, no more is saved than the account gives their lines.
  std::vector<Location> lines;
  double share_of_waits = 1;    // What it saves of those lines' waiting for memory.
  double share_of_banks = 1;    // And of their time in shared memory.
  bool keeps_accesses = false;  // And so the instructions that work out their addresses.
  bool adds_threads = false;    // So no SM stays idle.
  std::optional<Waste> waste;   // If given, no more is saved than it costs.
};

// The greatest time that remains.
double time_after(const KernelProfile& kernel, Resources lowered, const Relief& relief);

}  // namespace bwprobe
