// The timeline view: everything that the program asks of the GPU, and when it ran.

#include "probe/cuda/check.h"
#include "probe/cuda/cubin.h"
#include "probe/cuda/describe_device.h"
#include "probe/guest/guest.h"
#include "probe/saving/saver.h"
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
  Saver* saver = Saver::get();
  if (id == CUPTI_CBID_RESOURCE_CU_INIT_FINISHED) {
    on_driver_started();
  } else if (id == CUPTI_CBID_RESOURCE_CONTEXT_CREATED) {
    note_context_created(resource.context);
    std::uint32_t device = 0;
    BWPROBE_CUPTI(cuptiGetDeviceId, resource.context, &device);
    guest::append(describe_device(static_cast<CUdevice>(device)));
  } else if (id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING) {
    note_context_destroyed(resource.context);
    if (saver != nullptr) saver->keeper.forget(resource.context);
  } else if (id == CUPTI_CBID_RESOURCE_MODULE_LOADED) {
    const auto& module = *static_cast<const CUpti_ModuleResourceData*>(resource.resourceDescriptor);
    for (const std::string_view name : debug_functions({module.pCubin, module.cubinSize})) {
      guest::append(DebugFunction{std::string(name)});
    }
    for (const std::string_view name : parent_functions({module.pCubin, module.cubinSize})) {
      guest::append(ParentKernel{std::string(name)});
    }
    if (saver != nullptr) saver->code.note_loaded(module);
  } else if (id == CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING) {
    note_module_unloaded();
    if (saver != nullptr)
      saver->code.note_unloaded(
          *static_cast<const CUpti_ModuleResourceData*>(resource.resourceDescriptor));
  }
}

void CUPTIAPI on_callback(void* /*user*/, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                          const void* data) {
  // A module that is loaded lazily may be loaded by our own call.
  if (domain == CUPTI_CB_DOMAIN_RESOURCE)
    return guest::contained(
        [&] { on_resource(id, *static_cast<const CUpti_ResourceData*>(data)); });
  if (guest::depth_in_probe() > 0) return;
  const auto& call = *static_cast<const CUpti_CallbackData*>(data);
  if (domain == CUPTI_CB_DOMAIN_RUNTIME_API)
    return guest::contained([&] { on_runtime_call(id, call); });
  if (domain != CUPTI_CB_DOMAIN_DRIVER_API) return;
  if (call.callbackSite == CUPTI_API_ENTER) guest::set_inside_driver(true);
  guest::contained([&] { on_driver_call(id, call); });
  if (call.callbackSite == CUPTI_API_EXIT) guest::set_inside_driver(false);
}

Chores chores_of_saver() {
  if (Saver::get() == nullptr) return {};
  return {.often = [] { Saver::get()->keeper.release_if_in_the_way(); },
          .at_the_end = [] { Saver::get()->keeper.release(); },
          .once_idle = [] { Saver::get()->keeper.save_the_rest(); },
          .progress = [] { return Saver::get()->keeper.progress(); }};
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
  Saver::start(subscriber);
  enable_activity();
  start_flusher(chores_of_saver());
  g_driver_start = guest::now();
}

}  // namespace
}  // namespace bwprobe::probe

void bwprobe_start_view() { bwprobe::guest::contained(bwprobe::probe::start); }
