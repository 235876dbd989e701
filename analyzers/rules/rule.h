#pragma once

#include <fmt/format.h>

#include <optional>
#include <vector>

#include "analyzers/finding.h"
#include "analyzers/kernels/gain.h"
#include "analyzers/scope/scope.h"
#include "text/units.h"

namespace bwprobe {
struct Read;
}

namespace bwprobe::rules {

// Host time that is less of a hot region than this is not worth a finding.
inline constexpr double kNoticeableShareOfRegion = 0.05;

// A printed figure that a finding shows to be false.
struct Correction {
  const Claim* claim;
  std::optional<double> true_value;
};

// A finding about the program, with what it accounts for.
struct Lead {
  Finding finding;
  std::vector<Correction> corrections;
  std::vector<const KernelProfile*> explains;  // These get no cause of their own.
  std::vector<const SpanFacts*>
      explained_spans;                    // Their figures are true, and need no other cause.
  std::map<const Work*, double> saves;    // Nanoseconds of each step.
  std::vector<const Read*> spared_reads;  // Those that its fix does away with.
};

// What may be slowing one kernel down.
struct Cause {
  Finding finding;
  Relief relief;
  std::string symptom;  // A clause for another cause's evidence, if this one loses to it.
  double least_gain =
      0;  // Good code has this shape too, so with less to gain it is not even a note.
  bool is_beyond_caller = false;  // No other layout of the data would mend it, only other code.
};

#define PROGRAM_RULE(name, ...) std::vector<Lead> name(const Scope& scope);
#define KERNEL_RULE(name, ...) std::optional<Cause> name(const KernelProfile& kernel);
#include "analyzers/rules/list.h"
#undef PROGRAM_RULE
#undef KERNEL_RULE

}  // namespace bwprobe::rules
