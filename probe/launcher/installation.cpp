#include "probe/launcher/installation.h"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "capture/error.h"
#include "probe/launcher/toolkit.h"

namespace bwprobe {
namespace {

namespace fs = std::filesystem;

constexpr const char* kTimeline = "libbwprobe_timeline.so";
// A wheel also has its parts as CUDA 12 builds them.
constexpr const char* kOlderParts = "cuda12";
constexpr const char* kOlderCupti = "libcupti.so.12";
constexpr std::uint32_t kOlderVersion = 12090;

constexpr const char* kHowToFind = "install the CUDA Toolkit, or set CUDA_HOME to where it is";

std::string not_found(const fs::path& library) {
  return library.filename().string() + " was not found";
}

fs::path existing_part(fs::path path) {
  if (!fs::exists(path)) {
    throw RecordingError(
        fmt::format("this bwprobe can diagnose captures but cannot use a GPU: it was built without "
                    "the CUDA Toolkit ({} is missing)",
                    path.string()));
  }
  return path;
}

// Prefers the library that we were built against. A portable build knows only its name.
std::optional<fs::path> find_vendor_library(const fs::path& at_build_time,
                                            const std::vector<fs::path>& roots) {
  if (std::error_code ignored; at_build_time.is_absolute() && fs::exists(at_build_time, ignored))
    return at_build_time;
  return find_in_toolkits(at_build_time.filename(), roots);
}

}  // namespace

Installation Installation::of_this_program() {
  const fs::path parts =
      fs::read_symlink("/proc/self/exe").parent_path().parent_path() / BWPROBE_PARTS;
  return Installation(parts, fs::exists(parts / kOlderParts) ? driver_version() : UINT32_MAX);
}

Installation::Installation(fs::path parts, std::uint32_t driver_version)
    : root_(std::move(parts)), parts_(root_) {
  if (driver_version / 1000 < BWPROBE_TOOLKIT_VERSION / 1000 && fs::exists(root_ / kOlderParts))
    parts_ /= kOlderParts;
}

fs::path Installation::guest_library() const {
  return existing_part(root_ / "libbwprobe_guest.so");
}

fs::path Installation::part(const char* name) const { return existing_part(parts_ / name); }

fs::path Installation::gallery() const {
  // Without the Toolkit there is no other part either, and that is the reason to give.
  std::ignore = guest_library();
  fs::path path = parts_ / "bwprobe-gallery";
  if (!fs::exists(path)) {
    throw RecordingError(
        "this bwprobe was built without the gallery; configure it with -DBWPROBE_GALLERY=ON");
  }
  return path;
}

Plan Installation::plan() const {
  const std::vector<fs::path> roots = toolkit_roots();
  Plan plan;
  plan.kits.push_back({BWPROBE_TOOLKIT_VERSION, existing_part(root_ / kTimeline),
                       find_vendor_library(BWPROBE_CUPTI_LIBRARY, roots).value_or("")});
  if (fs::exists(root_ / kOlderParts))
    plan.kits.push_back({kOlderVersion, root_ / kOlderParts / kTimeline,
                         find_in_toolkits(kOlderCupti, roots).value_or("")});
  if (std::ranges::all_of(plan.kits, &std::string::empty, &TimelineKit::cupti))
    throw RecordingError(fmt::format("{}: {}", not_found(BWPROBE_CUPTI_LIBRARY), kHowToFind));
  return plan;
}

std::variant<Spawn, Loss> Installation::replayer(Replayer which) const {
  constexpr std::array kNames = {"addresses", "counters", "snapshot", "checks"};
  const View view = which == Replayer::kCounters ? View::kCounters : View::kAddresses;
  const fs::path program =
      parts_ / fmt::format("bwprobe-{}", kNames.at(static_cast<std::size_t>(which)));
  if (!fs::exists(program)) {
    return Loss{view, fmt::format("bwprobe was built without the {} view", name_of(view)),
                "install the Sanitizer API (part of the CUDA Toolkit; cuda-sanitizer-api on "
                "conda-forge) and build again"};
  }
  // The Sanitizer API's file name has no version, so look first where CUPTI's is the right one.
  std::vector<fs::path> roots = toolkit_roots();
  const bool is_older = parts_ != root_;
  const fs::path cupti = is_older ? kOlderCupti : BWPROBE_CUPTI_LIBRARY;
  prefer_version_of(cupti.filename(), roots);
  const fs::path sanitizer = BWPROBE_SANITIZER_LIBRARY;
  const fs::path needed = view == View::kCounters ? cupti
                          : is_older              ? sanitizer.filename()
                                                  : sanitizer;
  const std::optional<fs::path> library = find_vendor_library(needed, roots);
  if (!library) return Loss{view, not_found(needed), kHowToFind};
  return Spawn{{program},
               {{"LD_LIBRARY_PATH", in_front_of("LD_LIBRARY_PATH", library->parent_path())},
                // A context with one queue to the GPU is made and torn down in half the time.
                {"CUDA_DEVICE_MAX_CONNECTIONS", "1"},
                {"CUDA_MODULE_LOADING", "LAZY"},
                // A tool that watches us must leave it alone.
                {"CUDA_INJECTION64_PATH", ""},
                // A kernel that faults there is no cause for a dump of the user's data.
                {"CUDA_ENABLE_COREDUMP_ON_EXCEPTION", ""}}};
}

}  // namespace bwprobe
