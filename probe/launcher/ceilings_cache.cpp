#include "probe/launcher/ceilings_cache.h"

#include "capture/encoding.h"
#include "probe/launcher/child.h"
#include "probe/launcher/device_cache.h"

namespace bwprobe {

std::optional<Ceilings> cached_ceilings(const Device& device) {
  const auto ceilings = encoding::get_record<Ceilings>(read_cached("ceilings", device));
  // An earlier build may have left them without their last figure.
  return ceilings && ceilings->pinned_both_ways > 0 ? ceilings : std::nullopt;
}

Ceilings measure_ceilings(const Installation& installation, const std::string& gpu) {
  std::string record;
  std::string errors;
  const bool succeeded = run_tool({installation.ceilings_tool(), gpu}, record, errors).succeeded();
  const std::optional<Ceilings> ceilings =
      succeeded ? encoding::get_record<Ceilings>(record) : std::nullopt;
  if (!ceilings) {
    throw RecordingError("the GPU's ceilings could not be measured: " +
                         errors.substr(0, errors.find('\n')));
  }
  if (ceilings->doubt.empty()) write_cached("ceilings", ceilings->device, record);
  return *ceilings;
}

}  // namespace bwprobe
