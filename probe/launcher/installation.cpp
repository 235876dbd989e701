#include "probe/launcher/installation.h"

#include <fmt/format.h>

#include <algorithm>

#include "capture/error.h"
#include "probe/launcher/toolkit.h"

namespace bwprobe {
namespace {

namespace fs = std::filesystem;

constexpr const char* kHowToFind = "install the CUDA Toolkit, or set CUDA_HOME to where it is";

std::string not_found(const fs::path& library) {
  return library.filename().string() + " was not found";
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
  return Installation(fs::read_symlink("/proc/self/exe").parent_path().parent_path() /
                      BWPROBE_PARTS);
}

fs::path Installation::part(const char* name) const {
  fs::path path = parts_ / name;
  if (!fs::exists(path)) {
    throw RecordingError(
        fmt::format("this bwprobe can diagnose captures but cannot use a GPU: it was built without "
                    "the CUDA Toolkit ({} is missing)",
                    path.string()));
  }
  return path;
}

fs::path Installation::gallery() const {
  // Without the Toolkit there is no guest either, and that is the reason to give.
  fs::path path = guest_library().replace_filename("bwprobe-gallery");
  if (!fs::exists(path)) {
    throw RecordingError(
        "this bwprobe was built without the gallery; configure it with -DBWPROBE_GALLERY=ON");
  }
  return path;
}

Plan Installation::plan() const {
  const std::optional<fs::path> cupti = find_vendor_library(BWPROBE_CUPTI_LIBRARY, toolkit_roots());
  if (!cupti)
    throw RecordingError(fmt::format("{}: {}", not_found(BWPROBE_CUPTI_LIBRARY), kHowToFind));
  return {part("libbwprobe_timeline.so"), *cupti};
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
  prefer_version_of(fs::path(BWPROBE_CUPTI_LIBRARY).filename(), roots);
  const fs::path needed =
      view == View::kCounters ? BWPROBE_CUPTI_LIBRARY : BWPROBE_SANITIZER_LIBRARY;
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
