#include "probe/launcher/device_cache.h"

#include <fmt/format.h>

#include <fstream>

#include "capture/error.h"
#include "capture/files.h"

namespace bwprobe {
namespace {

namespace fs = std::filesystem;

fs::path cache_file(std::string_view what, const Device& device) {
  const char* cache = std::getenv("XDG_CACHE_HOME");
  const char* home = std::getenv("HOME");
  const fs::path root =
      cache != nullptr && *cache != 0 ? cache : fs::path(home == nullptr ? "/" : home) / ".cache";
  std::string driver;
  std::ifstream("/sys/module/nvidia/version") >> driver;
  return root / "bwprobe" /
         fmt::format("{}-{}-{}-{}-{}-ecc{}", what, BWPROBE_VERSION, device.uuid,
                     device.driver_version, driver, device.ecc_enabled);
}

}  // namespace

std::string read_cached(std::string_view what, const Device& device) try {
  return read_file(cache_file(what, device));
} catch (const InputError&) {
  return {};
}

void write_cached(std::string_view what, const Device& device, std::string_view bytes) try {
  const fs::path path = cache_file(what, device);
  fs::create_directories(path.parent_path());
  write_file(path, bytes);
} catch (const std::runtime_error&) {
  // A home that cannot be written to only costs measuring again next time.
}

}  // namespace bwprobe
