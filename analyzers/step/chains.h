#pragma once

#include <set>

#include "analyzers/step/step.h"

namespace bwprobe {

// Work that hands its results on element by element, or row by row, so that one kernel could do it
// all and keep them on the chip.
struct Chain {
  std::vector<std::size_t> members;  // Two places in the step or more.
  double time = 0;
  double moved = 0;   // Bytes.
  double needed = 0;  // Those that come from other work, or that other work may read.
  double fused_time = 0;
  std::vector<const Read*> spared_reads;  // Of what a member has written or read already.
  bool is_certain = true;  // Otherwise it holds only if each row's sum serves that row alone.
};

// `taken` is work that is avoidable already, and joins none.
std::vector<Chain> find_chains(const Step& step, const std::set<const Work*>& taken);

}  // namespace bwprobe
