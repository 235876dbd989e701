// Separate programs do the measuring, so that bwprobe itself links no CUDA library and runs
// anywhere.

#include "probe/launcher/calibration.h"

#include <fmt/format.h>

#include <fstream>

#include "capture/encoding.h"
#include "capture/error.h"
#include "capture/files.h"
#include "probe/launcher/child.h"
#include "probe/launcher/gpu_limits.h"
#include "probe/launcher/run_directory.h"

namespace bwprobe {
namespace {

namespace fs = std::filesystem;

constexpr const char* kCeilings = "ceilings";
constexpr const char* kTracingCost = "tracing-cost";

fs::path cache_file(std::string_view what, const Device& device) {
  const char* cache = std::getenv("XDG_CACHE_HOME");
  const char* home = std::getenv("HOME");
  const fs::path root =
      cache != nullptr && *cache != 0 ? cache : fs::path(home == nullptr ? "/" : home) / ".cache";
  std::string driver;
  std::ifstream("/sys/module/nvidia/version") >> driver;
  return root / "bwprobe" /
         fmt::format("{}-{}-{}-{}-{}-ecc{}{}", what, BWPROBE_VERSION, device.uuid,
                     device.driver_version, driver, device.ecc_enabled,
                     what == kCeilings ? "-" + limits_of_gpu(device.uuid) : "");
}

template <class Record>
std::optional<Record> read_cached(std::string_view what, const Device& device) try {
  return encoding::get_record<Record>(read_file(cache_file(what, device)));
} catch (const InputError&) {
  return std::nullopt;
}

void write_cached(std::string_view what, const Device& device, const auto& record) try {
  const fs::path path = cache_file(what, device);
  fs::create_directories(path.parent_path());
  std::string bytes;
  encoding::put_record(bytes, record);
  write_file(path, bytes);
} catch (const std::runtime_error&) {
  // A home that cannot be written to only costs measuring again next time.
}

// A cap may be lifted, and low ceilings would then hide every fault.
void cache_if_usual(const Ceilings& ceilings) {
  if (ceilings.doubt.empty() && ceilings.capped_clock_khz == 0)
    write_cached(kCeilings, ceilings.device, ceilings);
}

Ceilings run_ceilings_tool(const std::vector<std::string>& command) {
  std::string record;
  std::string errors;
  const bool succeeded = run_tool(command, record, errors).succeeded();
  const std::optional<Ceilings> ceilings =
      succeeded ? encoding::get_record<Ceilings>(record) : std::nullopt;
  if (!ceilings) {
    throw RecordingError("the GPU's ceilings could not be measured: " +
                         errors.substr(0, errors.find('\n')));
  }
  return *ceilings;
}

}  // namespace

std::optional<Ceilings> cached_ceilings(const Device& device) {
  return read_cached<Ceilings>(kCeilings, device);
}

Ceilings measure_ceilings(const Installation& installation, const std::string& gpu) {
  Ceilings ceilings = run_ceilings_tool({installation.ceilings_tool(), gpu});
  cache_if_usual(ceilings);
  return ceilings;
}

void add_product_rates(const Installation& installation, const std::string& path_of_cublas,
                       Ceilings& ceilings) {
  if (ceilings.products.half > 0) return;
  const Ceilings measured =
      run_ceilings_tool({installation.ceilings_tool(), ceilings.device.uuid, path_of_cublas});
  ceilings.products = measured.products;
  if (ceilings.doubt.empty()) ceilings.doubt = measured.doubt;
  if (measured.capped_clock_khz == 0) cache_if_usual(ceilings);
}

std::optional<TracingCost> find_tracing_cost(const Installation& installation,
                                             const Device& device) {
  if (auto cached = read_cached<TracingCost>(kTracingCost, device)) return cached;

  const auto pace_with = [&](Environment environment) {
    environment["CUDA_LAUNCH_BLOCKING"] = "0";
    std::string output;
    std::string errors;
    run_tool({installation.pace_program(), device.uuid}, output, errors, environment, 20 * kSecond);
    return encoding::get_record<TracingCost>(output);
  };
  Plan plan = installation.plan();
  plan.saves = true;
  const RunDirectory directory(plan, installation.guest_library());
  std::optional<TracingCost> bare = pace_with({});
  std::optional<TracingCost> cost = pace_with(directory.environment());
  Capture unused;
  directory.read_spools(unused);
  if (!bare || !cost || !unused.losses.empty()) return std::nullopt;
  std::apply(
      [&](auto&... traced) {
        std::apply([&](auto... own) { ((traced = std::max(traced - own, 0.0)), ...); },
                   bare->added.fields());
      },
      cost->added.fields());
  write_cached(kTracingCost, device, *cost);
  return cost;
}

}  // namespace bwprobe
