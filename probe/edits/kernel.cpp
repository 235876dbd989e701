#include "probe/edits/kernel.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>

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

}  // namespace

Kernel::Kernel(const SavedLaunch& saved, const std::string& code, const std::string& label,
               const std::string& entry, const LaunchShape& shape)
    : saved_(saved),
      label_(label),
      cubin_(code.starts_with(ELFMAG) ? code : assemble(code, label)),
      shape_(shape),
      parameters_(saved.parameters) {
  // The driver is given no length, and would read past the end.
  if (probe::sections_of(cubin_).empty()) throw InputError(label + " is cut short or damaged");
  if (const CUresult result = cuModuleLoadData(&module_, cubin_.data()); result != CUDA_SUCCESS) {
    throw InputError(fmt::format("{} is no cubin for sm_{}{}: the driver answers {}", label,
                                 saved.device.compute_major, saved.device.compute_minor,
                                 probe::DriverError::name_of(result)));
  }
  std::vector<std::string> kernels;
  for (const probe::Symbol& symbol : probe::symbols_of(cubin_)) {
    const std::string name(symbol.name);
    if (symbol.is_kernel) kernels.push_back(name);
    if (symbol.is_data) variable_names_[demangle(name)] = name;
  }
  const std::string name = choose_entry(kernels, saved.kernel, entry, label);
  BWPROBE_DRIVER(cuModuleGetFunction, &function_, module_, name.c_str());
  check_parameters(kernel_name(name));
  // If one of these is refused, so is the launch.
  cuFuncSetAttribute(function_, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                     static_cast<int>(shape.shared_bytes));
  cuFuncSetAttribute(function_, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, saved.carveout);
  cuFuncSetAttribute(function_, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1);
}

void Kernel::check_parameters(const std::string& name) const {
  std::vector<std::size_t> ours;
  for (const probe::Parameter& parameter : probe::parameters_of(function_))
    ours.push_back(parameter.size);
  std::vector<std::size_t> saved;
  for (const std::string& parameter : saved_.parameters) saved.push_back(parameter.size());
  if (ours == saved) return;
  throw InputError(fmt::format(
      "{} in {} has other parameters than the saved launch: their sizes are ({}), not ({})", name,
      label_, fmt::join(ours, ", "), fmt::join(saved, ", ")));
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
    if (left_alone.contains(i)) {
      initial_values_[i] = contents_at(address, size);
    } else {
      variables_[i] = address;
    }
    for (std::size_t p = 0; p < parameters_.size(); ++p) {
      for (std::size_t at = 0; at + 8 <= parameters_[p].size(); at += 8) {
        std::uint64_t word = 0;
        std::memcpy(&word, &saved_.parameters[p][at], 8);
        if (word < region.address || word >= region.end()) continue;
        word += address - region.address;
        std::memcpy(&parameters_[p][at], &word, 8);
      }
    }
  }
}

void Kernel::add_writes_to_own_variables(Difference& difference, std::size_t width) const {
  for (const auto& [region, initial] : initial_values_) {
    const auto [address, size] = find_variable(saved_.regions[region]);
    const std::string now = contents_at(address, size);
    for (std::size_t at = 0; at < size; at += width) {
      Mismatch value{saved_.regions[region].address + at};
      now.copy(reinterpret_cast<char*>(&value.found), width, at);
      initial.copy(reinterpret_cast<char*>(&value.expected), width, at);
      if (value.found == value.expected) continue;
      if (difference.count++ == 0) difference.first = difference.worst = value;
      ++difference.stray;
    }
  }
}

bool Kernel::is_debug_build() const { return !probe::debug_functions(cubin_).empty(); }

void Kernel::launch() const {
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
  std::vector<void*> arguments;
  for (const std::string& parameter : parameters_)
    arguments.push_back(const_cast<char*>(parameter.data()));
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
