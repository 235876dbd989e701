#pragma once

#include "analyzers/step/step.h"

// The loops in a framework's step, whose bytes were followed.

namespace bwprobe {

struct OpLoop {
  [[nodiscard]] std::size_t rounds() const { return starts.size() - 1; }

  std::span<const OpCall> calls;
  std::span<const OpCall> round;    // The first.
  std::vector<std::size_t> starts;  // The place at which each round begins, and the last one ends.
  bool has_one_shape = true;
  bool has_one_rank = true;   // So its items differ at most in their lengths.
  bool has_branches = false;  // Its rounds have different operators.
};

// The longest rounds first. Loops may lie within one another.
std::vector<OpLoop> find_loops(const Step& step);

// Loops whose rounds have different operators. Each may be there several times, cut in other ways.
std::vector<OpLoop> find_branching_loops(const Step& step);

// The step and the next, as two rounds. Empty if the next was not followed to its end.
std::optional<OpLoop> loop_of_steps(const Step& step);

}  // namespace bwprobe
