#include "probe/launcher/versions.h"

#include <filesystem>
#include <map>

#include "capture/library_code.h"

namespace bwprobe {
namespace {

namespace fs = std::filesystem;

// How the names of their Python distributions begin.
std::string distribution_of(const std::string& library) {
  static const std::map<std::string, std::string> known = {{"PyTorch", "torch-"},
                                                           {"JAX", "jax-"},
                                                           {"CuPy", "cupy"},
                                                           {"cuBLAS", "nvidia_cublas"},
                                                           {"cuDNN", "nvidia_cudnn_cu"}};
  const auto found = known.find(library);
  return found == known.end() ? library + '-' : found->second;
}

// From "torch-2.11.0+cu130.dist-info".
std::string version_among(const fs::path& packages, const std::string& library) {
  std::error_code unreadable;
  for (const fs::path& entry : fs::directory_iterator(packages, unreadable)) {
    const std::string name = entry.stem();
    if (entry.extension() == ".dist-info" && name.starts_with(distribution_of(library)))
      return name.substr(name.find('-') + 1);
  }
  return {};
}

// conda keeps the libraries of Python's packages in the folder that has Python's own.
std::vector<fs::path> folders_of_packages(const std::string& path) {
  if (const auto inner = path_in_package(path))
    return {path.substr(0, path.size() - inner->size())};
  std::vector<fs::path> folders;
  std::error_code unreadable;
  for (const fs::path& entry : fs::directory_iterator(fs::path(path).parent_path(), unreadable)) {
    if (entry.filename().string().starts_with("python3"))
      folders.push_back(entry / "site-packages");
  }
  return folders;
}

std::string version_of(const std::string& library, const std::string& path) {
  for (const fs::path& packages : folders_of_packages(path)) {
    if (std::string version = version_among(packages, library); !version.empty()) return version;
  }
  constexpr std::string_view kBeforeVersion = ".so.";
  std::error_code missing;
  const std::string file = fs::canonical(path, missing).filename();
  const std::size_t at = file.find(kBeforeVersion);
  return at == std::string::npos ? "" : file.substr(at + kBeforeVersion.size());
}

}  // namespace

std::string path_of_cublas(const Capture& capture) {
  for (const Process& process : capture.processes) {
    for (const Library& library : process.libraries) {
      if (library.path.find("/libcublas.so") != std::string::npos) return library.path;
    }
  }
  return {};
}

void find_versions(Capture& capture) {
  std::map<std::string, std::string> versions;  // By path.
  for (Process& process : capture.processes) {
    std::map<std::string, std::string> paths;
    for (const Library& library : process.libraries) paths.emplace(library.name, library.path);
    for (const Site& site : process.sites) {
      if (const auto inner = path_in_package(site.model.file))
        paths.emplace(inner->substr(0, inner->find('/')), site.model.file);
    }
    process.libraries.clear();
    for (const auto& [name, path] : paths) {
      const auto [version, is_new] = versions.try_emplace(path);
      if (is_new) version->second = version_of(name, path);
      process.libraries.push_back({name, version->second});
    }
  }
}

}  // namespace bwprobe
