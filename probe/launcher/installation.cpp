#include "probe/launcher/installation.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <cstdlib>

#include "capture/error.h"
#include "probe/launcher/child.h"

namespace bwprobe {
namespace {

namespace fs = std::filesystem;

std::optional<fs::path> nvcc_on_path() try {
  return find_program("nvcc");
} catch (const InputError&) {
  return std::nullopt;
}

std::vector<fs::path> toolkit_roots() {
  std::vector<fs::path> roots;
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"}) {
    if (const char* root = std::getenv(variable)) roots.emplace_back(root);
  }
  if (const auto nvcc = nvcc_on_path())
    roots.push_back(fs::canonical(*nvcc).parent_path().parent_path());
  roots.emplace_back("/usr/local/cuda");
  return roots;
}

// Prefers the library that we were built against.
std::optional<std::string> find_vendor_library(const fs::path& at_build_time) {
  std::error_code ignored;
  if (fs::exists(at_build_time, ignored)) return at_build_time;
  for (const fs::path& root : toolkit_roots()) {
    for (const char* directory :
         {"lib64", "lib", "targets/x86_64-linux/lib", "extras/CUPTI/lib64", "compute-sanitizer"}) {
      const fs::path path = root / directory / at_build_time.filename();
      if (fs::exists(path, ignored)) return fs::absolute(path);
    }
  }
  return std::nullopt;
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

std::variant<Plan, Loss> Installation::plan_for(View view) const {
  Plan plan{.view = view, .view_library = parts_ / fmt::format("libbwprobe_{}.so", name_of(view))};
  if (!fs::exists(plan.view_library)) {
    return Loss{view, fmt::format("bwprobe was built without the {} view", name_of(view)),
                "install the Sanitizer API (part of the CUDA Toolkit; cuda-sanitizer-api on "
                "conda-forge) and build again"};
  }
  std::vector<fs::path> needed = {BWPROBE_CUPTI_LIBRARY};
  if (view == View::kAddresses) needed.emplace_back(BWPROBE_SANITIZER_LIBRARY);
  for (const fs::path& library : needed) {
    const std::optional<std::string> found = find_vendor_library(library);
    if (!found) {
      return Loss{view, fmt::format("{} was not found", library.filename().string()),
                  "install the CUDA Toolkit, or set CUDA_HOME to where it is"};
    }
    plan.vendor_libraries.push_back(*found);
  }
  return plan;
}

std::string find_nvcc() {
  if (const auto nvcc = nvcc_on_path()) return *nvcc;
  for (const fs::path& root : toolkit_roots()) {
    if (std::error_code ignored; fs::exists(root / "bin/nvcc", ignored)) return root / "bin/nvcc";
  }
  throw InputError(
      "compiling needs nvcc, which is not on PATH; install the CUDA Toolkit, or set CUDA_HOME");
}

std::optional<std::string> why_no_gpu(bool start_driver) {
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
  if (driver == nullptr) return "no GPU: the NVIDIA driver (libcuda.so.1) is not installed";
  if (!start_driver) return std::nullopt;
  const auto start = reinterpret_cast<int (*)(unsigned)>(dlsym(driver, "cuInit"));
  const auto name_error =
      reinterpret_cast<int (*)(int, const char**)>(dlsym(driver, "cuGetErrorName"));
  const int error = start(0);
  if (error == 0) return std::nullopt;
  const char* name = nullptr;
  name_error(error, &name);
  return fmt::format(
      "no GPU: the NVIDIA driver answers {}{}", name == nullptr ? std::to_string(error) : name,
      std::getenv("CUDA_VISIBLE_DEVICES") != nullptr ? "; check CUDA_VISIBLE_DEVICES" : "");
}

}  // namespace bwprobe
