#include "capture/error.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "probe/launcher/calibration.h"
#include "probe/launcher/toolkit.h"
#include "reports/device_report.h"

namespace bwprobe::cli {

int device(const Options& options) {
  const bool as_json = format_of(options) == "json";
  if (const auto why = why_no_gpu(false)) throw RecordingError(*why);
  const Ceilings ceilings = measure_ceilings(Installation::of_this_program(), options.gpu);
  deliver(options, (as_json ? reports::device_json : reports::device_report)(
                       ceilings, check_device(ceilings)));
  return kDiagnosed;
}

}  // namespace bwprobe::cli
