#pragma once

#include "analyzers/replay/verdict.h"

// What a candidate's check means. `outcome` gives what was seen of the original.

namespace bwprobe {

Sameness sameness_of(const Check& check, const ReplayOutcome& outcome);

// Whether it differs by no more than another order of the same arithmetic gives.
bool differs_only_by_rounding(const Check& check);
inline bool is_right_but_for_rounding(const Check& check) {
  return check.is_right() || differs_only_by_rounding(check);
}
// Its largest error, as a share of the size of the data.
double largest_error_of(const Check& check);
// The least, with a margin, that accept it on all the data. Empty if none would, or should.
std::vector<Tolerance> passing_tolerances(const Check& check, const Check& original);
// As --tolerance takes it.
std::string describe(const Tolerance& tolerance);

// The differences beyond the tolerance on the first data that shows any, or else those within it.
std::vector<Difference> leading_differences(const Check& check);

// "Same output", or how it differs. Without a full stop.
std::string describe_output(const Check& check, const ReplayOutcome& outcome);
// Sentences: where it differs, and what to make of that.
std::vector<std::string> explain_output(const Check& check, const ReplayOutcome& outcome,
                                        const std::vector<SavedBuffer>& buffers);
// Completes "nothing can be proved: ...". Empty if something can.
std::string why_unproved(const ReplayOutcome& outcome, const std::vector<SavedBuffer>& buffers);

}  // namespace bwprobe
