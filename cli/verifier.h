#pragma once

#include "analyzers/replay/verify.h"
#include "cli/options.h"
#include "probe/launcher/recorder.h"
#include "probe/launcher/temp_directory.h"

namespace bwprobe::cli {

// --verify: saves the launches that a recording's findings are about, and replays them.
class Verifier {
 public:
  explicit Verifier(const Options& options) : options_(options) {}

  // Has the recording save the launches for these selections, after its views.
  void join(RecordOptions& settings, std::vector<Selection> selections);

  void add_results(Diagnosis& diagnosis) const;

 private:
  [[nodiscard]] std::filesystem::path launch_folder() const { return folder_.path() / "launches"; }
  [[nodiscard]] Verification verify(const LaunchToVerify& subject) const;

  const Options& options_;
  TempDirectory folder_;
  std::vector<LaunchToVerify> subjects_;
  std::vector<LaunchKey> targets_;
};

}  // namespace bwprobe::cli
