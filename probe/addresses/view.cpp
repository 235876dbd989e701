// The addresses view: what a few warps touch in the launches that the plan names.

#include <sanitizer.h>

#include <cstring>
#include <memory>
#include <utility>

#include "probe/addresses/decode_buffer.h"
#include "probe/addresses/source_lines.h"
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

// The launch that this thread is sampling, from its beginning to its end.
thread_local bool g_sampling = false;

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

  void begin_launch(const Sanitizer_LaunchData& launch) {
    std::optional<LaunchKey> key =
        targets_.note_launch(launch.functionName, {launch.gridDim_x, launch.gridDim_y, launch.gridDim_z},
                             {launch.blockDim_x, launch.blockDim_y, launch.blockDim_z});
    if (!key) return;
    std::unique_lock lock(sampling_mutex_);
    void* buffer = buffer_for(launch.context);
    SANITIZER(sanitizerMemset, buffer, 0, sizeof(SampleBuffer), launch.hStream);
    SANITIZER(sanitizerPatchInstructions, SANITIZER_INSTRUCTION_GLOBAL_MEMORY_ACCESS, launch.module, "bwprobe_global_access");
    SANITIZER(sanitizerPatchInstructions, SANITIZER_INSTRUCTION_SHARED_MEMORY_ACCESS, launch.module, "bwprobe_shared_access");
    SANITIZER(sanitizerPatchInstructions, SANITIZER_INSTRUCTION_LOCAL_MEMORY_ACCESS, launch.module, "bwprobe_local_access");
    SANITIZER(sanitizerPatchInstructions, SANITIZER_INSTRUCTION_MEMCPY_ASYNC, launch.module, "bwprobe_async_copy");
    // Launches still in the queue would otherwise run the patched code too.
    SANITIZER(sanitizerStreamSynchronize, launch.hStream);
    SANITIZER(sanitizerPatchModule, launch.module);
    SANITIZER(sanitizerSetCallbackData, launch.function, buffer);
    key_ = std::move(*key);
    g_sampling = true;
    lock.release();
  }

  void end_launch(const Sanitizer_LaunchData& launch) {
    if (!std::exchange(g_sampling, false)) return;
    const std::lock_guard lock(sampling_mutex_, std::adopt_lock);
    guest::contained([&] { collect(launch); });
    targets_.stop_if_done();
    sanitizerSetCallbackData(launch.function, nullptr);
    SANITIZER(sanitizerUnpatchModule, launch.module);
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

  void collect(const Sanitizer_LaunchData& launch) {
    SANITIZER(sanitizerStreamSynchronize, launch.hStream);
    if (!copy_) copy_ = std::make_unique_for_overwrite<SampleBuffer>();
    SANITIZER(sanitizerMemcpyDeviceToHost, copy_.get(), buffer_for(launch.context), sizeof(SampleBuffer), launch.hStream);
    std::uint64_t start = 0;
    std::uint64_t size = 0;
    SANITIZER(sanitizerGetFunctionPcAndSize, launch.module, launch.functionName, &start, &size);

    const std::lock_guard lock(resources_mutex_);
    AddressSample sample = decode_buffer(*copy_, key_, allocations_);
    const SourceLines lines(cubins_[launch.module], key_.name, size);
    sample.entry = lines.at(0);
    for (Instruction& instruction : sample.instructions) {
      instruction.offset -= start;
      instruction.location = lines.at(instruction.offset);
    }
    guest::append(sample);
  }

  guest::Targets targets_;

  std::mutex resources_mutex_;
  AllocationMap allocations_;
  std::map<CUmodule, std::string> cubins_;
  std::map<CUcontext, void*> buffers_;

  std::mutex sampling_mutex_;  // The Sanitizer API wants patching to be serialized.
  LaunchKey key_;
  std::unique_ptr<SampleBuffer> copy_;
};

void SANITIZERAPI on_callback(void* user, Sanitizer_CallbackDomain domain, Sanitizer_CallbackId id, const void* data) {
  guest::guarded([&] {
    auto& view = *static_cast<AddressesView*>(user);
    if (domain == SANITIZER_CB_DOMAIN_RESOURCE) {
      view.on_resource(id, data);
    } else if (id == SANITIZER_CBID_LAUNCH_BEGIN) {
      view.begin_launch(*static_cast<const Sanitizer_LaunchData*>(data));
    } else if (id == SANITIZER_CBID_LAUNCH_END) {
      view.end_launch(*static_cast<const Sanitizer_LaunchData*>(data));
    }
  });
}

void start() {
  Sanitizer_SubscriberHandle subscriber = nullptr;
  SANITIZER(sanitizerSubscribe, &subscriber, on_callback, new AddressesView);
  SANITIZER(sanitizerEnableDomain, 1, subscriber, SANITIZER_CB_DOMAIN_RESOURCE);
  SANITIZER(sanitizerEnableDomain, 1, subscriber, SANITIZER_CB_DOMAIN_LAUNCH);
}

}  // namespace
}  // namespace bwprobe::probe

void bwprobe_start_view() { bwprobe::guest::contained(bwprobe::probe::start); }
