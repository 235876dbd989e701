// usage: bwprobe-checks JOB OUTCOME
// Runs a saved launch and its edits, and says how their accesses and their results differ.

#include <fmt/format.h>

#include "capture/error.h"
#include "probe/addresses/sanitizer.h"
#include "probe/checks/checker.h"

namespace bwprobe::replay {
namespace {

// Gives whether the GPU takes more work.
bool check_candidate(const Checker& checker, const Candidate& candidate, Check& check) {
  try {
    checker.check(candidate, check);
  } catch (const InputError& error) {
    check = {ReplayFailure::kBadInput, error.what()};
  } catch (const LaunchFailure& failure) {
    check = {ReplayFailure::kEditFailed,
             fmt::format("the edited launch {}{}{}", failure.what(),
                         check.data.size() > 1 ? " on other data" : "",
                         failure.result == CUDA_ERROR_NOT_READY ? "; --timeout gives it longer"
                         : failure.result == CUDA_ERROR_ILLEGAL_ADDRESS
                             ? ": it touches memory that the original does not"
                             : "")};
  }
  return check.failure != ReplayFailure::kEditFailed;
}

void check_edits(const ReplayJob& job, ReplayOutcome& outcome) {
  probe::subscribe_to_sanitizer();
  static Checker* const checker = new Checker(job);
  try {
    checker->study_saved_data(outcome);
  } catch (const LaunchFailure& failure) {
    throw std::runtime_error(fmt::format("alone it {}, so it {}", failure.what(),
                                         failure.result == CUDA_ERROR_NOT_READY
                                             ? "may wait for the host or for another kernel"
                                             : "uses something that was not saved"));
  }
  try {
    checker->study_other_data(outcome);
  } catch (const LaunchFailure& failure) {
    outcome = {ReplayFailure::kOtherDataFailed, failure.what()};
    return;
  }
  for (const Candidate& candidate : job.candidates) {
    if (!check_candidate(*checker, candidate, outcome.candidates.emplace_back())) return;
  }
}

}  // namespace
}  // namespace bwprobe::replay

int main(int argc, char** argv) {
  return bwprobe::replay::serve(argc, argv, bwprobe::replay::check_edits);
}
