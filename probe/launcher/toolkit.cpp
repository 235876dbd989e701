#include "probe/launcher/toolkit.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <sstream>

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

std::optional<fs::path> path_in(const char* variable) {
  const char* value = std::getenv(variable);
  return value == nullptr || *value == 0 ? std::nullopt : std::optional(fs::absolute(value));
}

bool is_present(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

// What is in `directory` and starts with `prefix`, the highest version first.
std::vector<fs::path> versions_in(const fs::path& directory, std::string_view prefix) {
  std::vector<fs::path> found;
  std::error_code ignored;
  for (const fs::path& path : fs::directory_iterator(directory, ignored)) {
    if (path.filename().string().starts_with(prefix)) found.push_back(path);
  }
  std::ranges::sort(found, [](const fs::path& a, const fs::path& b) {
    return strverscmp(a.c_str(), b.c_str()) > 0;
  });
  return found;
}

// cu13 holds all of CUDA 13's libraries; in CUDA 12, cuda_cupti and others have one each.
void add_nvidia_packages(const fs::path& folder, std::vector<fs::path>& roots) {
  std::ranges::copy(versions_in(folder, "cu"), std::back_inserter(roots));
}

void add_python_packages(const fs::path& prefix, std::vector<fs::path>& roots) {
  for (const fs::path& python : versions_in(prefix / "lib", "python3")) {
    for (const char* packages : {"site-packages", "dist-packages"})
      add_nvidia_packages(python / packages / "nvidia", roots);
  }
}

}  // namespace

std::vector<fs::path> toolkit_roots(const fs::path& system_root) {
  std::vector<fs::path> roots;
  // The Python module names those that pip installed with it.
  if (const char* packages = std::getenv("BWPROBE_NVIDIA_PACKAGES")) {
    std::istringstream folders(packages);
    for (std::string folder; std::getline(folders, folder, ':');)
      add_nvidia_packages(folder, roots);
  }
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"}) {
    if (const auto root = path_in(variable)) roots.push_back(*root);
  }
  if (const auto nvcc = nvcc_on_path())
    roots.push_back(fs::canonical(*nvcc).parent_path().parent_path());
  roots.push_back(system_root / "usr/local/cuda");
  std::ranges::copy(versions_in(system_root / "usr/local", "cuda-"), std::back_inserter(roots));
  for (const char* root : {"opt/cuda", "usr", "usr/lib/nvidia-cuda-toolkit"})
    roots.push_back(system_root / root);

  for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    if (const auto prefix = path_in(variable)) add_python_packages(*prefix, roots);
  }
  if (const auto home = path_in("HOME")) add_python_packages(*home / ".local", roots);
  add_python_packages(system_root / "usr/local", roots);
  return roots;
}

std::optional<fs::path> find_in_toolkits(const fs::path& name, const std::vector<fs::path>& roots) {
  for (const fs::path& root : roots) {
    for (const char* directory : {"lib64", "lib", "targets/x86_64-linux/lib", "extras/CUPTI/lib64",
                                  "compute-sanitizer", "lib/x86_64-linux-gnu"}) {
      if (is_present(root / directory / name)) return root / directory / name;
    }
  }
  return std::nullopt;
}

void prefer_version_of(const fs::path& name, std::vector<fs::path>& roots) {
  const std::string pip_folder = "cu" + name.extension().string().erase(0, 1);
  std::stable_partition(roots.begin(), roots.end(), [&](const fs::path& root) {
    return root.filename() == pip_folder ||
           (pip_folder == "cu12" && root.filename() == "cuda_sanitizer_api") ||
           find_in_toolkits(name, {root});
  });
}

std::string find_nvcc() {
  if (const auto nvcc = nvcc_on_path()) return *nvcc;
  for (const fs::path& root : toolkit_roots()) {
    if (is_present(root / "bin/nvcc")) return root / "bin/nvcc";
  }
  throw InputError(
      "compiling needs nvcc, which is not on PATH; install the CUDA Toolkit, or set CUDA_HOME");
}

std::uint32_t driver_version() {
  int version = 0;
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
  if (void* ask = driver == nullptr ? nullptr : dlsym(driver, "cuDriverGetVersion"))
    reinterpret_cast<int (*)(int*)>(ask)(&version);
  return version;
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
