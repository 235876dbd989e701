#pragma once

#include "analyzers/diagnosis.h"
#include "analyzers/scope/gate.h"
#include "cli/options.h"

namespace bwprobe::cli {

// --fail-on, and the ignores.
class Gate {
 public:
  // Throws InputError for an unknown finding.
  explicit Gate(const Options& options);

  [[nodiscard]] const std::vector<Accepted>& accepted() const { return accepted_; }

  // Says on the standard error which ignore matches none of these.
  void mention_unused(const std::vector<Finding>& findings) const;

  // The exit status. Throws RecordingError if the program failed, or if the gate would pass
  // on kernels that could not be checked, or on a comparison that could not be judged.
  [[nodiscard]] int status_for(const Diagnosis& diagnosis, const std::vector<Finding>& findings,
                               const std::string& why_unjudged = "") const;

 private:
  std::optional<Severity> least_;
  std::vector<Accepted> accepted_;
};

// Throws InputError, with the likely ones, if there is no such finding.
void require_finding_id(const std::string& id);

}  // namespace bwprobe::cli
