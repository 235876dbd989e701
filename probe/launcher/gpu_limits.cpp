#include "probe/launcher/gpu_limits.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <cstdint>

namespace bwprobe {
namespace {

// nvmlClocksEventReasonApplicationsClocksSetting. Not every Toolkit has nvml.h.
constexpr std::uint64_t kClocksAreSet = 2;
constexpr int kClockOfSms = 1;  // NVML_CLOCK_SM.

template <class... Arguments>
bool ask_nvml(const char* function, Arguments... arguments) {
  static void* const library = dlopen("libnvidia-ml.so.1", RTLD_LAZY | RTLD_LOCAL);
  void* found = library == nullptr ? nullptr : dlsym(library, function);
  return found != nullptr && reinterpret_cast<int (*)(Arguments...)>(found)(arguments...) == 0;
}

}  // namespace

std::string limits_of_gpu(const std::string& uuid) {
  if (uuid.size() != 32 || !ask_nvml("nvmlInit_v2")) return "";
  const std::string name = fmt::format("GPU-{}-{}-{}-{}-{}", uuid.substr(0, 8), uuid.substr(8, 4),
                                       uuid.substr(12, 4), uuid.substr(16, 4), uuid.substr(20));
  void* device = nullptr;
  unsigned milliwatts = 0;
  std::uint64_t reasons = 0;
  const bool is_known = ask_nvml("nvmlDeviceGetHandleByUUID", name.c_str(), &device) &&
                        ask_nvml("nvmlDeviceGetEnforcedPowerLimit", device, &milliwatts);
  if (is_known) ask_nvml("nvmlDeviceGetCurrentClocksThrottleReasons", device, &reasons);
  unsigned megahertz = 0;
  if ((reasons & kClocksAreSet) != 0)
    ask_nvml("nvmlDeviceGetClockInfo", device, kClockOfSms, &megahertz);
  ask_nvml("nvmlShutdown");
  if (!is_known) return "";
  return fmt::format("{}W{}", milliwatts / 1000,
                     megahertz == 0 ? "" : fmt::format("-{}MHz", megahertz));
}

}  // namespace bwprobe
