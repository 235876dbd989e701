#include "probe/launcher/ceilings_cache.h"

#include <fmt/format.h>

#include <fstream>

#include "capture/encoding.h"
#include "capture/files.h"
#include "probe/launcher/child.h"

namespace bwprobe {
namespace {

namespace fs = std::filesystem;

fs::path cache_file(const Device& device) {
  const char* cache = std::getenv("XDG_CACHE_HOME");
  const char* home = std::getenv("HOME");
  const fs::path root =
      cache != nullptr && *cache != 0 ? cache : fs::path(home == nullptr ? "/" : home) / ".cache";
  std::string driver;
  std::ifstream("/sys/module/nvidia/version") >> driver;
  return root / "bwprobe" /
         fmt::format("ceilings-{}-{}-{}-{}-ecc{}", BWPROBE_VERSION, device.uuid,
                     device.driver_version, driver, device.ecc_enabled);
}

}  // namespace

std::optional<Ceilings> cached_ceilings(const Device& device) try {
  return encoding::get_record<Ceilings>(read_file(cache_file(device)));
} catch (const InputError&) {
  return std::nullopt;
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
  if (ceilings->doubt.empty()) {
    try {
      const fs::path path = cache_file(ceilings->device);
      fs::create_directories(path.parent_path());
      write_file(path, record);
    } catch (const std::runtime_error&) {
      // A home that cannot be written to only costs measuring again next time.
    }
  }
  return *ceilings;
}

}  // namespace bwprobe
