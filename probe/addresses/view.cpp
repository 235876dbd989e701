// The addresses view: what a few warps touch in the launches that the plan names.

#include <sanitizer_callbacks.h>
#include <sanitizer_driver_cbid.h>
#include <sanitizer_memory.h>
#include <sanitizer_patching.h>
#include <sanitizer_stream.h>

#include <cstring>
#include <memory>
#include <utility>

#include "probe/addresses/decode_buffer.h"
#include "probe/addresses/source_lines.h"
#include "probe/cuda/cubin.h"
#include "probe/cuda/launch.h"
#include "probe/guest/launch_gate.h"
#include "probe/guest/targets.h"

namespace bwprobe::embedded {
std::string_view patch();
}

namespace bwprobe::probe {
namespace {

void check(SanitizerResult result, const char* call) {
  if (result == SANITIZER_SUCCESS) return;
  const char* name = "an unknown error";
  sanitizerGetResultString(result, &name);
  throw guest::Failure(std::string(call) + " gave " + name,
                       result == SANITIZER_ERROR_MAX_LIMIT_REACHED
                           ? "another tool is attached to the program: run it without that"
                           : "");
}

#define SANITIZER(function, ...) check(function(__VA_ARGS__), #function)

constexpr std::array kLaunchCalls = {SANITIZER_CBID_DRIVER_API_cuLaunchKernel,
                                     SANITIZER_CBID_DRIVER_API_cuLaunchKernel_ptsz,
                                     SANITIZER_CBID_DRIVER_API_cuLaunchKernelEx,
                                     SANITIZER_CBID_DRIVER_API_cuLaunchKernelEx_ptsz,
                                     SANITIZER_CBID_DRIVER_API_cuLaunchCooperativeKernel,
                                     SANITIZER_CBID_DRIVER_API_cuLaunchCooperativeKernel_ptsz};

constexpr std::array<std::pair<Sanitizer_InstructionId, const char*>, 4> kPatches = {
    {{SANITIZER_INSTRUCTION_GLOBAL_MEMORY_ACCESS, "bwprobe_global_access"},
     {SANITIZER_INSTRUCTION_SHARED_MEMORY_ACCESS, "bwprobe_shared_access"},
     {SANITIZER_INSTRUCTION_LOCAL_MEMORY_ACCESS, "bwprobe_local_access"},
     {SANITIZER_INSTRUCTION_MEMCPY_ASYNC, "bwprobe_async_copy"}}};

class AddressesView {
 public:
  void on_resource(Sanitizer_CallbackId id, const void* data) {
    const std::lock_guard lock(resources_mutex_);
    const auto* memory = static_cast<const Sanitizer_ResourceMemoryData*>(data);
    switch (id) {
      case SANITIZER_CBID_RESOURCE_DEVICE_MEMORY_ALLOC:
      case SANITIZER_CBID_RESOURCE_MEMORY_ALLOC_ASYNC:
      case SANITIZER_CBID_RESOURCE_HOST_MEMORY_ALLOC:
        allocations_[memory->address] = {memory->address, memory->size,
                                         (memory->flags & SANITIZER_MEMORY_FLAG_MANAGED) != 0,
                                         id == SANITIZER_CBID_RESOURCE_HOST_MEMORY_ALLOC};
        return;
      case SANITIZER_CBID_RESOURCE_DEVICE_MEMORY_FREE:
      case SANITIZER_CBID_RESOURCE_MEMORY_FREE_ASYNC:
      case SANITIZER_CBID_RESOURCE_HOST_MEMORY_FREE:
        allocations_.erase(memory->address);
        return;
      case SANITIZER_CBID_RESOURCE_MODULE_LOADED:
        return keep_if_wanted(*static_cast<const Sanitizer_ResourceModuleData*>(data));
      case SANITIZER_CBID_RESOURCE_CONTEXT_DESTROY_STARTING:
        buffers_.erase(static_cast<const Sanitizer_ResourceContextData*>(data)->context);
        return;
      default:
        return;
    }
  }

  // Patching happens around the call, not in the launch callbacks: those hold the stream's lock,
  // and loading code there deadlocks on any stream but the default one (CUDA 13.0).
  void enter_call(const Sanitizer_CallbackData& call) {
    const Launch launch = decode_launch(call.functionName, call.functionParams);
    if (is_capturing(launch.stream)) return;
    std::optional<LaunchKey> key = targets_.note_launch(call.symbolName, launch.grid, launch.block);
    gate_.enter(key.has_value());
    if (!key) return;
    launched_.reset();
    // Patching rewrites code that earlier launches may still be running.
    cuCtxSynchronize();
    CUfunction function = as_function(launch.function);
    cuFuncLoad(function);
    cuFuncGetModule(&module_, function);
    cuFuncGetAttribute(&local_bytes_, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, function);
    buffer_ = buffer_for(call.context);
    for (const auto& [instruction, patch] : kPatches)
      SANITIZER(sanitizerPatchInstructions, instruction, module_, patch);
    SANITIZER(sanitizerPatchModule, module_);
    key_ = std::move(*key);
  }

  void begin_launch(const Sanitizer_LaunchData& launch) {
    if (!guest::LaunchGate::is_alone() || key_.name != launch.functionName) return;
    SANITIZER(sanitizerMemset, buffer_, 0, sizeof(SampleBuffer), launch.hStream);
    SANITIZER(sanitizerSetCallbackData, launch.function, buffer_);
    launched_ = launch;
  }

  void leave_call() {
    const auto lock = gate_.leave();
    if (!lock) return;
    if (launched_) {
      guest::contained([&] { collect(launched_->hStream); });
      targets_.stop_if_done();
      sanitizerSetCallbackData(launched_->function, nullptr);
    }
    SANITIZER(sanitizerUnpatchModule, module_);
  }

 private:
  void keep_if_wanted(const Sanitizer_ResourceModuleData& module) {
    const std::string_view cubin(module.pCubin, module.cubinSize);
    cubins_.erase(module.module);
    for (const LaunchKey& target : guest::plan()->targets) {
      if (memmem(cubin.data(), cubin.size(), target.name.data(), target.name.size()) != nullptr) {
        cubins_[module.module] = cubin;
        return;
      }
    }
  }

  void* buffer_for(CUcontext context) {
    std::unique_lock lock(resources_mutex_);
    if (const auto known = buffers_.find(context); known != buffers_.end()) return known->second;
    lock.unlock();
    void* buffer = nullptr;
    SANITIZER(sanitizerAddPatches, embedded::patch().data(), context);
    SANITIZER(sanitizerAlloc, context, &buffer, sizeof(SampleBuffer));
    lock.lock();
    return buffers_[context] = buffer;
  }

  void collect(Sanitizer_StreamHandle stream) {
    SANITIZER(sanitizerStreamSynchronize, stream);
    if (!copy_) copy_ = std::make_unique_for_overwrite<SampleBuffer>();
    SANITIZER(sanitizerMemcpyDeviceToHost, copy_.get(), buffer_, sizeof(SampleBuffer), stream);
    std::uint64_t start = 0;
    std::uint64_t size = 0;
    SANITIZER(sanitizerGetFunctionPcAndSize, module_, key_.name.c_str(), &start, &size);

    const std::lock_guard lock(resources_mutex_);
    AddressSample sample = decode_buffer(*copy_, key_, allocations_);
    const SourceLines lines(cubins_[module_], key_.name, size);
    sample.entry = lines.at(0);
    for (Instruction& instruction : sample.instructions) {
      instruction.offset -= start;
      instruction.location = lines.at(instruction.offset);
    }
    sample.local_instructions = local_instructions(cubins_[module_], key_.name);
    for (Instruction& instruction : sample.local_instructions)
      instruction.location = lines.at(instruction.offset);
    sample.local_bytes = local_bytes_;
    guest::append(sample);
  }

  guest::Targets targets_;

  std::mutex resources_mutex_;
  AllocationMap allocations_;
  std::map<CUmodule, std::string> cubins_;
  std::map<CUcontext, void*> buffers_;

  guest::LaunchGate gate_;  // Guards all below.
  LaunchKey key_;
  CUmodule module_ = nullptr;
  int local_bytes_ = 0;
  void* buffer_ = nullptr;
  std::optional<Sanitizer_LaunchData> launched_;
  std::unique_ptr<SampleBuffer> copy_;
};

void SANITIZERAPI on_callback(void* user, Sanitizer_CallbackDomain domain, Sanitizer_CallbackId id,
                              const void* data) {
  auto& view = *static_cast<AddressesView*>(user);
  // A module that is loaded lazily may be loaded by our own call.
  if (domain == SANITIZER_CB_DOMAIN_RESOURCE)
    return guest::contained([&] { view.on_resource(id, data); });
  guest::guarded([&] {
    if (domain == SANITIZER_CB_DOMAIN_LAUNCH) {
      view.begin_launch(*static_cast<const Sanitizer_LaunchData*>(data));
    } else if (const auto& call = *static_cast<const Sanitizer_CallbackData*>(data);
               call.callbackSite == SANITIZER_API_ENTER) {
      view.enter_call(call);
    } else {
      view.leave_call();
    }
  });
}

void start() {
  Sanitizer_SubscriberHandle subscriber = nullptr;
  SANITIZER(sanitizerSubscribe, &subscriber, on_callback, new AddressesView);
  SANITIZER(sanitizerEnableDomain, 1, subscriber, SANITIZER_CB_DOMAIN_RESOURCE);
  SANITIZER(sanitizerEnableCallback, 1, subscriber, SANITIZER_CB_DOMAIN_LAUNCH,
            SANITIZER_CBID_LAUNCH_BEGIN);
  for (const Sanitizer_CallbackId id : kLaunchCalls) {
    SANITIZER(sanitizerEnableCallback, 1, subscriber, SANITIZER_CB_DOMAIN_DRIVER_API, id);
  }
}

}  // namespace
}  // namespace bwprobe::probe

void bwprobe_start_view() { bwprobe::guest::contained(bwprobe::probe::start); }
