// The timeline view: everything that the program asks of the GPU, and when it ran.

#include "probe/cuda/check.h"
#include "probe/cuda/cubin.h"
#include "probe/cuda/describe_device.h"
#include "probe/guest/guest.h"
#include "probe/saving/saver.h"
#include "probe/timeline/activity.h"
#include "probe/timeline/api_calls.h"
#include "probe/timeline/callbacks.h"
#include "probe/timeline/failed_launches.h"
#include "probe/timeline/flusher.h"
#include "probe/timeline/windows.h"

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
    forget_known_kernels();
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
  if (call.callbackSite == CUPTI_API_ENTER) {
    pass_gate(id);
    // Outside a window, CUPTI may not tell us when it returns.
    guest::set_inside_driver(guest::is_tracing());
  }
  guest::contained([&] { on_driver_call(id, call); });
  if (call.callbackSite != CUPTI_API_EXIT) return;
  after_gated_call(id, *static_cast<const CUresult*>(call.functionReturnValue));
  guest::set_inside_driver(false);
}

Chores chores() {
  if (Saver::get() == nullptr) return {.often = follow_window, .at_the_end = open_gate};
  return {.often =
              [] {
                follow_window();
                Saver::get()->keeper.release_if_in_the_way();
              },
          .at_the_end =
              [] {
                open_gate();
                Saver::get()->keeper.release();
              },
          .once_idle = [] { Saver::get()->keeper.save_the_rest(); },
          .progress = [] { return Saver::get()->keeper.progress(); }};
}

void start() {
  // Subscribing comes first: it is what makes torch.profiler leave CUPTI's buffers to us.
  subscribe(on_callback);
  watch_for_failed_launches();
  enable_api_callbacks();
  for (const CUpti_CallbackId id :
       {CUPTI_CBID_RESOURCE_CU_INIT_FINISHED, CUPTI_CBID_RESOURCE_CONTEXT_CREATED,
        CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING, CUPTI_CBID_RESOURCE_MODULE_LOADED,
        CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING}) {
    watch(CUPTI_CB_DOMAIN_RESOURCE, id, When::kAlways);
  }
  Saver::start();
  prepare_activity();
  start_windows();
  start_flusher(chores());
  g_driver_start = guest::now();
}

// As CUDA_VERSION. Until 13, CUPTI counted its own versions.
std::uint32_t cuda_of_cupti() {
  const std::uint32_t own = cupti_version();
  return own >= 130000 ? own / 100 * 10 : own >= 27 ? 12090 : own >= 26 ? 12080 : 12000;
}

}  // namespace
}  // namespace bwprobe::probe

std::uint32_t bwprobe_start_view() {
  std::uint32_t known = 0;
  bwprobe::guest::contained([&] {
    bwprobe::probe::start();
    known = std::min<std::uint32_t>(CUDA_VERSION, bwprobe::probe::cuda_of_cupti());
  });
  return known;
}
