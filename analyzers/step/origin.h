#pragma once

#include "analyzers/step/flow.h"
#include "analyzers/step/operators.h"

namespace bwprobe {

// Where in the program a piece of work comes from.
struct Origin {
  std::optional<Location> line;  // The user's own.
  Location model;                // These three are as in a Site.
  std::string module;
  std::string layer;
  // Autograd issued it, from a thread without Python. The others are then those of the forward work
  // that it serves or, if that is unknown, of the call of backward().
  bool is_backward = false;
};

// Equal for work of one module or, outside any, of one line.
std::string owner_of(const Origin& origin);

// For each piece of work in the first warm step. `flow` may be null.
std::vector<Origin> origins_of(const Repeats& repeats, const StepOperators& operators,
                               const Flow* flow);

}  // namespace bwprobe
