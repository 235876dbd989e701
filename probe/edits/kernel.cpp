#include "probe/edits/kernel.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <bit>

#include "capture/error.h"
#include "probe/cuda/cubin.h"
#include "probe/cuda/function.h"
#include "probe/edits/entry.h"
#include "text/names.h"
#include "text/units.h"

namespace bwprobe::replay {
namespace {

std::string contents_at(CUdeviceptr address, std::size_t size) {
  std::string bytes(size, 0);
  BWPROBE_DRIVER(cuMemcpyDtoH, bytes.data(), address, size);
  return bytes;
}

// By the driver, so that it needs no Toolkit.
std::string assemble(std::string ptx, const std::string& label) {
  if (ptx.starts_with("\xEF\xBB\xBF")) ptx.erase(0, 3);
  std::array<char, 4096> log{};
  std::array options = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
                        CU_JIT_GENERATE_LINE_INFO};
  std::array values = {static_cast<void*>(log.data()), reinterpret_cast<void*>(log.size() - 1),
                       reinterpret_cast<void*>(1)};
  CUlinkState linker = nullptr;
  BWPROBE_DRIVER(cuLinkCreate, options.size(), options.data(), values.data(), &linker);
  void* cubin = nullptr;
  std::size_t size = 0;
  CUresult result = cuLinkAddData(linker, CU_JIT_INPUT_PTX, ptx.data(), ptx.size() + 1, "PTX", 0,
                                  nullptr, nullptr);
  if (result == CUDA_SUCCESS) result = cuLinkComplete(linker, &cubin, &size);
  if (result != CUDA_SUCCESS) {
    const std::string_view said = log.data();
    throw InputError(fmt::format(
        "{} does not assemble: {}", label,
        said.empty() ? probe::DriverError::name_of(result) : said.substr(0, said.find('\n'))));
  }
  return {static_cast<const char*>(cubin), size};
}

// Empty if the value does not fit a parameter of that size.
std::string bytes_of(const Scalar& scalar, bool is_real, std::size_t size) {
  if (!std::has_single_bit(size) || size > 8 || (is_real && size < 4)) return "";
  const std::int64_t half = size == 8 ? 0 : std::int64_t{1} << (8 * size - 1);
  if (!is_real && size < 8 && (scalar.whole < -half || scalar.whole >= 2 * half)) return "";
  const std::uint64_t bits =
      is_real ? bits_of(size == 4 ? NumberType::kF32 : NumberType::kF64, scalar.real)
              : static_cast<std::uint64_t>(scalar.whole);
  return {reinterpret_cast<const char*>(&bits), size};
}

}  // namespace

Kernel::Kernel(const SavedLaunch& saved, const Candidate& candidate)
    : saved_(saved),
      label_(candidate.code.empty() ? "the snapshot's code" : candidate.code_label),
      cubin_(candidate.code.empty() ? saved.cubin : read_file(candidate.code)),
      shape_(candidate.shape) {
  if (!cubin_.starts_with(ELFMAG)) cubin_ = assemble(cubin_, label_);
  // The driver is given no length, and would read past the end.
  if (probe::sections_of(cubin_).empty()) throw InputError(label_ + " is cut short or damaged");
  if (const CUresult result = cuModuleLoadData(&module_, cubin_.data()); result != CUDA_SUCCESS) {
    throw InputError(fmt::format("{} is no cubin for sm_{}{}: the driver answers {}", label_,
                                 saved.device.compute_major, saved.device.compute_minor,
                                 probe::DriverError::name_of(result)));
  }
  std::vector<std::string> kernels;
  for (const probe::Symbol& symbol : probe::symbols_of(cubin_)) {
    const std::string name(symbol.name);
    if (symbol.is_kernel) kernels.push_back(name);
    if (symbol.is_data) variable_names_[demangle(name)] = name;
  }
  name_ = choose_entry(kernels, saved.kernel, candidate.entry, label_);
  BWPROBE_DRIVER(cuModuleGetFunction, &function_, module_, name_.c_str());
  set_parameters(candidate.scalars);
  // If one of these is refused, so is the launch.
  cuFuncSetAttribute(function_, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                     static_cast<int>(shape_.shared_bytes));
  cuFuncSetAttribute(function_, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, saved.carveout);
  cuFuncSetAttribute(function_, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1);
}

void Kernel::set_parameters(const std::vector<Scalar>& scalars) {
  std::vector<std::size_t> ours;
  for (const probe::Parameter& parameter : probe::parameters_of(function_))
    ours.push_back(parameter.size);
  const std::vector<std::string> types = parameter_types(demangle(name_));
  parameters_ = saved_.parameters;
  for (const Scalar& scalar : scalars) {
    const std::size_t index = scalar.index;
    const bool is_real = types.size() == ours.size() && index < types.size()
                             ? types[index] == "float" || types[index] == "double"
                             : scalar.is_real;
    const std::string bytes = index < ours.size() && (is_real || !scalar.is_real)
                                  ? bytes_of(scalar, is_real, ours[index])
                                  : "";
    if (bytes.empty()) {
      throw InputError(fmt::format("{} in {} has no parameter {} that can hold {}",
                                   kernel_name(name_), label_, index + 1, scalar.real));
    }
    parameters_.resize(std::max(parameters_.size(), index + 1));
    parameters_[index] = bytes;
  }
  std::vector<std::size_t> given;
  for (const std::string& parameter : parameters_) given.push_back(parameter.size());
  if (ours == given) return;
  throw InputError(fmt::format(
      "{} in {} has other parameters than the saved launch: their sizes are ({}), not ({}); "
      "--param gives a number to one that is new",
      kernel_name(name_), label_, fmt::join(ours, ", "), fmt::join(given, ", ")));
}

std::pair<CUdeviceptr, std::size_t> Kernel::find_variable(const Region& saved) const {
  std::pair<CUdeviceptr, std::size_t> found;
  if (const auto name = variable_names_.find(demangle(saved.variable));
      !saved.variable.empty() && name != variable_names_.end())
    cuModuleGetGlobal(&found.first, &found.second, module_, name->second.c_str());
  return found;
}

std::set<std::size_t> Kernel::untouched_variables(const Memory& memory) const {
  std::set<std::size_t> untouched;
  for (std::size_t i = 0; i < saved_.regions.size(); ++i) {
    const auto [address, size] = find_variable(saved_.regions[i]);
    if (size == 0 || saved_.regions[i].use != RegionUse::kRead) continue;
    if (contents_at(address, size) == memory.contents_before(i)) untouched.insert(i);
  }
  return untouched;
}

void Kernel::bind_variables(const std::set<std::size_t>& left_alone) {
  for (std::size_t i = 0; i < saved_.regions.size(); ++i) {
    const Region& region = saved_.regions[i];
    const auto [address, size] = find_variable(region);
    if (region.variable.empty() || (size == 0 && region.use == RegionUse::kRead)) continue;
    if (!left_alone.contains(i) && size != region.size) {
      throw InputError(fmt::format("{} needs a variable {} of {}, as in the saved launch", label_,
                                   demangle(region.variable), format_count(region.size, "byte")));
    }
    variables_[i] = {address, size, left_alone.contains(i)};
    for (std::size_t p = 0; p < saved_.parameters.size(); ++p) {
      for (std::size_t at = 0;
           at + 8 <= std::min(parameters_[p].size(), saved_.parameters[p].size()); at += 8) {
        std::uint64_t word = 0;
        std::memcpy(&word, &saved_.parameters[p][at], 8);
        if (word < region.address || word >= region.end()) continue;
        word += address - region.address;
        std::memcpy(&parameters_[p][at], &word, 8);
      }
    }
  }
}

void Kernel::launch(std::span<const Scalar> changed) const {
  std::vector<CUlaunchAttribute> attributes;
  if (saved_.is_cooperative)
    attributes.emplace_back(CUlaunchAttribute{CU_LAUNCH_ATTRIBUTE_COOPERATIVE}).value.cooperative =
        1;
  if (const Dim3& cluster = saved_.cluster; cluster.count() > 0) {
    attributes.emplace_back(CUlaunchAttribute{CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION})
        .value.clusterDim = {cluster.x, cluster.y, cluster.z};
  }
  const auto& [grid, block, shared_bytes] = shape_;
  const CUlaunchConfig config{
      grid.x,  grid.y,       grid.z,  block.x,           block.y,
      block.z, shared_bytes, nullptr, attributes.data(), static_cast<unsigned>(attributes.size())};
  std::vector<std::string> parameters = parameters_;
  for (const Scalar& scalar : changed) {
    std::string& parameter = parameters.at(scalar.index);
    parameter = bytes_of(scalar, scalar.is_real, parameter.size());
  }
  std::vector<void*> arguments;
  arguments.reserve(parameters.size());
  for (std::string& parameter : parameters) arguments.push_back(parameter.data());
  if (const CUresult result = cuLaunchKernelEx(&config, function_, arguments.data(), nullptr);
      result != CUDA_SUCCESS) {
    // Otherwise an earlier launch has faulted.
    probe::check_driver(cuCtxSynchronize(), "cuCtxSynchronize");
    throw InputError(
        fmt::format("the kernel cannot be launched as {} with {} of dynamic shared memory: the "
                    "driver answers {}",
                    format_launch(grid, block), format_bytes(shared_bytes),
                    probe::DriverError::name_of(result)));
  }
}

}  // namespace bwprobe::replay
