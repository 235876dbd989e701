#include "probe/saving/code.h"

#include "probe/cuda/cubin.h"
#include "probe/guest/guest.h"

namespace bwprobe::probe {
namespace {

thread_local std::optional<std::uint32_t> g_loaded_in_call;

// The others order a launch against other work, and a replay runs each alone.
bool shapes_the_launch(const CUlaunchAttribute& attribute) {
  constexpr std::array kKept = {CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW,
                                CU_LAUNCH_ATTRIBUTE_COOPERATIVE,
                                CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                                CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE,
                                CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT};
  return std::ranges::count(kKept, attribute.id) > 0;
}

journal::Kernel describe_kernel(CUfunction launched) {
  CUfunction function = as_function(launched);
  const auto attribute = [&](CUfunction_attribute which, int otherwise) {
    cuFuncGetAttribute(&otherwise, which, function);
    return otherwise;
  };
  const auto size = [&](CUfunction_attribute which) {
    return static_cast<std::uint32_t>(attribute(which, 0));
  };
  journal::Kernel kernel{
      .name = name_of(launched),
      .module = reinterpret_cast<std::uintptr_t>(module_of(function)),
      .carveout = attribute(CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, -1),
      .cluster = {size(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH),
                  size(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT),
                  size(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH)}};
  guest::python_caller([](const Location& line, void* to) { *static_cast<Location*>(to) = line; },
                       &kernel.caller);
  return kernel;
}

}  // namespace

void CodeNotes::note_loaded(const CUpti_ModuleResourceData& module) {
  writer_.append(
      journal::Cubin{module.moduleId, keeper_.keep_code({module.pCubin, module.cubinSize})});
  g_loaded_in_call = module.moduleId;
  const std::lock_guard lock(mutex_);
  for (const Symbol& symbol : symbols_of({module.pCubin, module.cubinSize})) {
    if (symbol.is_managed) managed_names_.emplace(symbol.name);
  }
}

void CodeNotes::note_unloaded(const CUpti_ModuleResourceData& module) {
  writer_.append(journal::Cubin{module.moduleId});
  const std::lock_guard lock(mutex_);
  by_handle_.clear();
  variables_.clear();
}

void CodeNotes::before_lookup() { g_loaded_in_call.reset(); }

void CodeNotes::after_lookup(CUmodule module) {
  if (g_loaded_in_call)
    writer_.append(journal::Binding{reinterpret_cast<std::uintptr_t>(module), *g_loaded_in_call});
}

void CodeNotes::note_variable(CUmodule module, const char* name, std::uint64_t address,
                              std::uint64_t size) {
  if (const std::lock_guard lock(mutex_); !variables_.insert(address).second) return;
  writer_.append(journal::Variable{name, reinterpret_cast<std::uintptr_t>(module), address, size});
  unsigned is_managed = 0;
  cuPointerGetAttribute(&is_managed, CU_POINTER_ATTRIBUTE_IS_MANAGED, address);
  // No two variables are of one kind.
  const auto site = static_cast<std::uint32_t>(address);
  keeper_.note_allocation(
      {address, size, is_managed != 0 ? journal::Memory::kManaged : journal::Memory::kVariable,
       current_device()},
      site);
}

// The host writes these with no call, and the runtime finds them with none that CUPTI shows.
void CodeNotes::note_managed_variables(CUmodule module) {
  std::unique_lock lock(mutex_);
  const std::set<std::string> names = managed_names_;
  lock.unlock();
  for (const std::string& name : names) {
    CUdeviceptr address = 0;
    std::size_t size = 0;
    if (cuModuleGetGlobal(&address, &size, module, name.c_str()) == CUDA_SUCCESS)
      note_variable(module, name.c_str(), address, size);
  }
}

const CodeNotes::Known& CodeNotes::known(CUfunction launched) {
  // A library's kernel is another function, with other variables, in each context.
  CUcontext context = current_context();
  std::unique_lock lock(mutex_);
  if (const auto found = by_handle_.find({launched, context}); found != by_handle_.end())
    return *found->second;
  lock.unlock();
  const Time start = guest::now();
  journal::Kernel kernel = describe_kernel(launched);
  std::vector<Parameter> parameters = parameters_of(launched);
  note_managed_variables(module_of(launched));
  lock.lock();
  kernel.id = static_cast<std::uint32_t>(kernels_.size());
  writer_.append(kernel);
  guest::append(Overhead{OverheadKind::kProfiler, start, guest::now() - start});
  return *(by_handle_[{launched, context}] =
               &kernels_.emplace_back(Known{kernel.id, kernel.name, std::move(parameters)}));
}

bool CodeNotes::note_launch(const Launch& launch, std::span<const CUlaunchAttribute> attributes,
                            const journal::Origin& origin, bool is_early) {
  const Known& kernel = known(launch.function);
  // Never destroyed, as a thread may launch from the destructor of another such variable.
  thread_local auto* const noted = new journal::Launch;
  std::tie(noted->origin, noted->kernel, noted->grid, noted->block) =
      std::tie(origin, kernel.id, launch.grid, launch.block);
  noted->shared_bytes = static_cast<std::uint32_t>(launch.shared_bytes);
  noted->parameters.clear();
  for (const Parameter& parameter : kernel.parameters) {
    const char* argument = argument_of(launch, parameter);
    if (argument == nullptr) return false;
    noted->parameters.resize(parameter.offset);
    noted->parameters.append(argument, parameter.size);
  }
  noted->attributes.clear();
  for (const CUlaunchAttribute& attribute : attributes) {
    if (shapes_the_launch(attribute))
      noted->attributes.append(reinterpret_cast<const char*>(&attribute), sizeof attribute);
  }
  if (origin.graph == 0) keeper_.note_host_values(noted->parameters);
  keeper_.note_launch(kernel.name, is_early ? noted->parameters : std::string_view());
  return writer_.append(*noted);
}

}  // namespace bwprobe::probe
