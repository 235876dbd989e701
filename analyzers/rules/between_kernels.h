#pragma once

#include "analyzers/rules/wording.h"
#include "analyzers/step/chains.h"

// What the rules about a step's bytes share.

namespace bwprobe::rules {

// The ends of what a launch touched are uncertain by about 1%.
inline constexpr double kNearlyAll = 0.99;

// Of a step.
inline constexpr double kShareWorthAWarning = 0.04;

// Null unless its bytes were followed.
const Step* followed_step(const Program& program);

// Work of a step that has one fault, and what its fix does.
struct Avoidable : StepEdit {
  std::optional<std::size_t> main_place;  // Of the work to point at, if not the first.
  double bytes = 0;
  double time_around = 0;                           // Of that work, with the work that it serves.
  std::vector<std::vector<std::size_t>> sequences;  // The places to name, for each instance.
  std::vector<const Read*> spared_reads;
  bool is_certain = true;

  void add(const Step& step, const Chain& chain);
};

// Starts the finding: its place, gain and level, and a sentence on what the step loses. Empty if
// that is too little to say.
std::optional<Lead> about_step(const Step& step, const Avoidable& avoidable,
                               std::string_view fault);

// A sentence for each different sequence: its operations, with their lines.
void add_sequences(const Step& step, const Avoidable& avoidable, Finding& finding);

}  // namespace bwprobe::rules
