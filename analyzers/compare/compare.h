#pragma once

#include "analyzers/compare/comparison.h"
#include "analyzers/scope/gate.h"

namespace bwprobe {

// The names of one kernel on the two sides, as the user gave them.
struct NamedPair {
  std::string before;
  std::string after;
};

// Throws InputError if a pair names no kernel, or several.
Comparison compare(Side before, Side after, const std::vector<NamedPair>& pairs = {},
                   const std::vector<Accepted>& accepted = {});

// For the gate: a finding that repeats what the headline says of a slower step or kernel.
void add_slowdown(Comparison& comparison, const std::vector<Accepted>& accepted = {});

}  // namespace bwprobe
