// The timeline view: everything that the program asks of the GPU, and when it ran.

#include "probe/cuda/check.h"
#include "probe/cuda/cubin.h"
#include "probe/cuda/describe_device.h"
#include "probe/timeline/activity.h"
#include "probe/timeline/api_calls.h"
#include "probe/timeline/failed_launches.h"
#include "probe/timeline/flusher.h"

namespace bwprobe::probe {
namespace {

Time g_driver_start = 0;

void on_driver_started() {
  guest::append(Call{.kind = CallKind::kCreateContext,
                     .thread = guest::thread_id(),
                     .start = g_driver_start,
                     .duration = guest::now() - g_driver_start});
  enable_migration_activity();
}

void on_resource(CUpti_CallbackId id, const CUpti_ResourceData& resource) {
  if (id == CUPTI_CBID_RESOURCE_CU_INIT_FINISHED) {
    on_driver_started();
  } else if (id == CUPTI_CBID_RESOURCE_CONTEXT_CREATED) {
    guest::note_gpu_use();
    note_context_created(resource.context);
    std::uint32_t device = 0;
    BWPROBE_CUPTI(cuptiGetDeviceId, resource.context, &device);
    guest::append(describe_device(static_cast<CUdevice>(device)));
  } else if (id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING) {
    note_context_destroyed(resource.context);
  } else if (id == CUPTI_CBID_RESOURCE_MODULE_LOADED) {
    const auto& module = *static_cast<const CUpti_ModuleResourceData*>(resource.resourceDescriptor);
    for (const std::string_view name : debug_functions({module.pCubin, module.cubinSize})) {
      guest::append(DebugFunction{std::string(name)});
    }
    for (const std::string_view name : parent_functions({module.pCubin, module.cubinSize})) {
      guest::append(ParentKernel{std::string(name)});
    }
  } else if (id == CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING) {
    note_module_unloaded();
  }
}

void CUPTIAPI on_callback(void* /*user*/, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                          const void* data) {
  guest::guarded([&] {
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API) {
      on_driver_call(id, *static_cast<const CUpti_CallbackData*>(data));
    } else if (domain == CUPTI_CB_DOMAIN_RUNTIME_API) {
      on_runtime_call(id, *static_cast<const CUpti_CallbackData*>(data));
    } else if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
      on_resource(id, *static_cast<const CUpti_ResourceData*>(data));
    }
  });
}

void start() {
  // Subscribing comes first: it is what makes torch.profiler leave CUPTI's buffers to us.
  CUpti_SubscriberHandle subscriber = nullptr;
  BWPROBE_CUPTI(cuptiSubscribe, &subscriber, on_callback, nullptr);
  watch_for_failed_launches(subscriber);
  enable_api_callbacks(subscriber);
  for (const CUpti_CallbackId id :
       {CUPTI_CBID_RESOURCE_CU_INIT_FINISHED, CUPTI_CBID_RESOURCE_CONTEXT_CREATED,
        CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING, CUPTI_CBID_RESOURCE_MODULE_LOADED,
        CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING}) {
    BWPROBE_CUPTI(cuptiEnableCallback, 1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, id);
  }
  enable_activity();
  start_flusher();
  g_driver_start = guest::now();
}

}  // namespace
}  // namespace bwprobe::probe

void bwprobe_start_view() { bwprobe::guest::contained(bwprobe::probe::start); }
