#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>

#include "capture/basics.h"

// Tells the user's code from other people's, by where it lies.

namespace bwprobe {

// The library of a host sample in which PyTorch is getting a batch.
inline constexpr std::string_view kDataLoader = "DataLoader";

// torch.compile names a file by a hash, in a folder named by that hash's start. The user chooses
// the folder above.
inline bool is_made_by_inductor(std::string_view path) {
  constexpr std::size_t kLength = std::string_view("/xy/c.py").size() + 51;
  if (path.size() < kLength || !path.ends_with(".py")) return false;
  const std::string_view end = path.substr(path.size() - kLength);
  return end[0] == '/' && end.substr(3, 2) == "/c" && end.substr(1, 2) == end.substr(5, 2);
}

// The library that a source file or a shared object belongs to, if it is one that brings kernels
// of its own. Those that only launch the user's, such as Triton and Numba, are not listed.
inline std::string_view kernel_library_of(std::string_view path) {
  static constexpr auto kLibraries = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"/libcublas", "cuBLAS"},
      {"/libcufft", "cuFFT"},
      {"/libcudnn", "cuDNN"},
      {"/libcusparse", "cuSPARSE"},
      {"/libcusolver", "cuSOLVER"},
      {"/libcurand", "cuRAND"},
      {"/libcutensor", "cuTENSOR"},
      {"/libnpp", "NPP"},
      {"/libnccl", "NCCL"},
      {"/libtorch_cuda", "PyTorch"},
      {"/torchinductor_", "torch.compile"},
      {"/xla_cuda_plugin", "JAX"},
      {"/cupy/_core/_", "CuPy"},
      {"/cupy/cuda/cub.", "CuPy"},
      {"/cupy/cuda/thrust.", "CuPy"},
      {"/thrust/system/cuda/", "Thrust"},
      {"/include/cub/", "CUB"},
      {"/cccl/cub/", "CUB"},
  });
  // A user's folder or source file may be named after a library too.
  const std::size_t last_slash = path.rfind('/');
  const bool is_shared_object = path.find(".so", last_slash) != std::string_view::npos;
  for (const auto& [part, library] : kLibraries) {
    const std::size_t at = path.rfind(part);
    if (part.starts_with("/lib") ? is_shared_object && at == last_slash
                                 : at != std::string_view::npos)
      return library;
  }
  return is_made_by_inductor(path) ? "torch.compile" : "";
}

// Whether a source file belongs to the compiler, the CUDA Toolkit, Python or a library, so that
// pointing at it would not help.
inline bool is_library_source(std::string_view file) {
  static constexpr auto kParts = std::to_array<std::string_view>(
      {"/usr/include/", "/include/c++/", "-linux/include/", "/bin/../include/", "/include/crt/",
       "/include/cccl/", "/usr/local/cuda/include/", "/opt/cuda/include/", "/nvtx3/", "tmpxft_",
       ".cudafe1.", "/sysdeps/", "/csu/", "/nptl/", "/libstdc++-v3/", "/lib/python3"});
  const auto holds = [&](std::string_view part) {
    return file.find(part) != std::string_view::npos;
  };
  // Python names generated code like "<string>". A script that is piped in is the user's own.
  const bool is_generated = file.starts_with('<') && file != "<stdin>";
  return is_generated || std::ranges::any_of(kParts, holds) || !kernel_library_of(file).empty();
}

inline bool is_users(const Location& location) {
  return location.has_line() && !is_library_source(location.file);
}

// "torch/nn/module.py", if the file is of an installed Python package.
inline std::optional<std::string_view> path_in_package(std::string_view file) {
  constexpr std::string_view kPackages = "-packages/";
  const std::size_t at = file.rfind(kPackages);
  if (at == std::string_view::npos) return std::nullopt;
  return file.substr(at + kPackages.size());
}

// Whether a Python file is of an installed package that holds models, rather than of a framework
// that runs them.
inline bool is_model_source(std::string_view file) {
  static constexpr auto kFrameworks = std::to_array<std::string_view>(
      {"torch/", "triton/", "cupy", "numba", "jax", "numpy/", "cuda/", "pycuda/", "tensorflow/"});
  const std::optional<std::string_view> path = path_in_package(file);
  return path && std::ranges::none_of(
                     kFrameworks, [&](std::string_view name) { return path->starts_with(name); });
}

}  // namespace bwprobe
