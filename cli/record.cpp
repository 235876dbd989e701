#include <fmt/format.h>

#include "capture/error.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/recording.h"
#include "probe/launcher/job.h"
#include "probe/launcher/progress.h"
#include "reports/text.h"

namespace bwprobe::cli {

int record(const Options& options) {
  check_writable(options.save);
  const Capture capture = record_program(options, STDOUT_FILENO);
  save(capture, options.save);
  Progress progress(!options.quiet);
  for (const Loss& loss : capture.losses)
    progress.say(reports::printable(fmt::format("{}: {}", name_of(loss.view), loss.what)));
  progress.say(reports::printable("saved " + options.save));
  if (options.collect.empty() && options.add.empty() && rank_among_several() == "0")
    progress.say(
        "each rank ran once, for its timeline; to check the kernels too, start the job again with "
        "--add addresses, and with --add counters");
  if (capture.recording.failed())
    throw RecordingError("the program " + describe_ending(capture.recording));
  return kDiagnosed;
}

}  // namespace bwprobe::cli
