#pragma once

#include "analyzers/ops/op_calls.h"
#include "analyzers/step/repeats.h"

namespace bwprobe {

// Libraries report their operators only in some steps.
struct StepOperators {
  std::vector<const CallInOp*> by_place;  // Null for work in none.
  std::vector<OpCall> calls;              // In the order of their first work.
  bool has_changing_shapes = false;       // From one step to the next.
};

StepOperators operators_of(const Repeats& repeats);

}  // namespace bwprobe
