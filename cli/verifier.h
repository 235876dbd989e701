#pragma once

#include "analyzers/replay/verify.h"
#include "cli/options.h"
#include "probe/launcher/recorder.h"
#include "probe/launcher/temp_directory.h"

namespace bwprobe::cli {

// --verify: saves the launches that a recording's findings are about, and replays them.
class Verifier {
 public:
  // Has the recorder save the launches for these selections, after its views.
  Verifier(const Options& options, Recorder& recorder, const std::vector<Selection>& selections);

  void add_results(Diagnosis& diagnosis) const;

 private:
  [[nodiscard]] Verification verify(const LaunchOfFinding& subject) const;

  const Options& options_;
  const Recorder& recorder_;
  TempDirectory folder_;
  std::vector<LaunchOfFinding> subjects_;
};

}  // namespace bwprobe::cli
