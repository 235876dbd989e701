// Calls are recorded in callbacks, not from CUPTI's API records: only a callback sees the call
// stack, and CUPTI spends less on it.

#include "probe/timeline/api_calls.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <unordered_map>
#include <utility>

#include "probe/cuda/arguments.h"
#include "probe/cuda/check.h"
#include "probe/cuda/launch.h"
#include "probe/guest/guest.h"
#include "probe/operations/libraries.h"
#include "probe/operations/op_stack.h"
#include "probe/saving/saver.h"
#include "probe/timeline/activity.h"
#include "probe/timeline/api_table.h"
#include "probe/timeline/callbacks.h"
#include "probe/timeline/concurrency.h"
#include "probe/timeline/failed_launches.h"
#include "probe/timeline/streams.h"
#include "probe/timeline/unfollowed_calls.h"

namespace bwprobe::probe {
namespace {

// What is known on entering a call. Calls on a thread do not overlap.
struct Entry {
  Time start;
  std::uint32_t site;
  std::uint32_t context;
  bool is_traced;
};
thread_local Entry g_entry;

// The first look at a site takes microseconds. They are spent before an event is recorded or a
// wait begins, and after work is queued, which is where they disturb a timer least.
bool takes_site_on_entry(CallKind kind) {
  return kind == CallKind::kEventRecord || kind == CallKind::kCopy || kind == CallKind::kFree ||
         only_waits(kind);
}

bool needs_site(CallKind kind) {
  return kind != CallKind::kStreamWait && kind != CallKind::kLoadModule &&
         kind != CallKind::kCreateContext && kind != CallKind::kContextWait &&
         kind != CallKind::kEventInGraph;
}

CUstream stream_of(CUstream given, bool per_thread_default) {
  return given != nullptr ? given : per_thread_default ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
}

std::atomic<std::uint32_t> g_unloads = 0;

std::uint32_t digest_of_arguments(const Launch& launch, bool& is_new_kernel) {
  static auto* const mutex = new std::mutex;
  static auto* const known = new std::unordered_map<CUfunction, std::vector<Parameter>>;
  static std::uint32_t unloads_seen = 0;
  std::unique_lock lock(*mutex);
  if (const std::uint32_t unloads = g_unloads; std::exchange(unloads_seen, unloads) != unloads)
    known->clear();
  if (const auto found = known->find(launch.function); found != known->end())
    return digest_of(launch, found->second);
  is_new_kernel = true;
  // The driver calls us under its own locks, so ours is not held while we call it.
  lock.unlock();
  const Time start = guest::now();
  std::vector<Parameter> scalars = scalars_of(launch.function);
  guest::append(Overhead{OverheadKind::kProfiler, start, guest::now() - start});
  lock.lock();
  return digest_of(launch, (*known)[launch.function] = std::move(scalars));
}

// Timing kernels one at a time would hold back any other stream's kernel, copy or event.
void note_stream_use(const Api& api, const CUpti_CallbackData& data) {
  const auto resolved = [&](CUstream given) { return stream_of(given, api.per_thread_default); };
  if (api.kind == CallKind::kLaunch || api.kind == CallKind::kEventRecord ||
      api.kind == CallKind::kCopyAsync) {
    note_work(resolved(api.decode(data.functionParams).stream.value_or(nullptr)));
  } else if (api.kind == CallKind::kCopy) {
    note_work(resolved(nullptr));
    note_idle(resolved(nullptr));
  }
  if (api.kind == CallKind::kLaunch) {
    const Launch launch = decode_launch(data.functionName, data.functionParams);
    note_launch(launch.grid.count() * launch.block.count(),
                may_start_early(data.functionName, data.functionParams));
  }
}

void record_call(CUpti_CallbackId id, const CUpti_CallbackData& data, const Api& api,
                 CUresult result) {
  const bool is_too_early = api.kind == CallKind::kEventElapsed && result == CUDA_ERROR_NOT_READY;
  if (result != CUDA_SUCCESS && !is_too_early) {
    if (api.kind == CallKind::kLaunch) {
      record_failed_driver_launch(decode_launch(data.functionName, data.functionParams), data,
                                  result);
    }
    return;
  }
  Call call{.kind = is_too_early ? CallKind::kEventNotReady : api.kind,
            .thread = guest::thread_id(),
            .start = g_entry.start,
            .duration = guest::now() - g_entry.start,
            .correlation = data.correlationId,
            .context = g_entry.context != 0 ? g_entry.context : data.contextUid,
            .site = g_entry.site};
  Arguments arguments = api.decode(data.functionParams);
  if (api.kind == CallKind::kCopy || (api.kind == CallKind::kMemset && !arguments.stream)) {
    arguments.stream = nullptr;
  }
  if (api.kind == CallKind::kEventInGraph && arguments.object == 0) return;
  CUstream stream = stream_of(arguments.stream.value_or(nullptr), api.per_thread_default);
  const bool is_captured = arguments.stream && uses_graphs() && is_capturing(*arguments.stream);
  if (queues_work(api.kind))
    note_work_in_op(call.correlation, api.kind == CallKind::kLaunch,
                    !is_captured && libraries_report());
  if (is_captured) {
    if (!arguments.is_external) return;
    call.kind = CallKind::kEventInGraph;
  } else if (arguments.stream && uses_stream(api.kind)) {
    call.stream = stream_index(data, stream);
    if (api.kind == CallKind::kStreamSync) note_idle(stream);
  }
  if (api.kind == CallKind::kContextSync || api.kind == CallKind::kFree) note_idle(nullptr);
  call.object = arguments.object;
  call.other = arguments.other;
  call.amount = is_too_early ? 0 : arguments.amount;
  if (api.kind == CallKind::kLaunch) {
    bool is_new_kernel = false;
    call.amount =
        digest_of_arguments(decode_launch(data.functionName, data.functionParams), is_new_kernel);
    note_launch_for_reports(is_new_kernel);
  }
  if (api.kind == CallKind::kGraphLaunch) note_launch_for_reports(false);
  if (allocates(api.kind) || api.kind == CallKind::kPoolAlloc) note_allocation(call.amount);
  if (api.kind == CallKind::kAllocManaged && !sees_migrations())
    guest::report_loss("this system does not show the page faults of managed memory");
  // A library does one of these before its first operator that matters.
  if (manages_memory(api.kind) || api.kind == CallKind::kLoadModule) note_new_libraries();
  if (needs_site(api.kind) && !takes_site_on_entry(api.kind)) call.site = guest::cuda_call_site(id);
  if (Saver* saver = Saver::get()) call.is_unsaved = !saver->note(api, data, call, stream);
  call.probe_time = static_cast<std::uint32_t>(
      std::clamp<Time>(std::exchange(guest::time_in_probe(), 0), 1, UINT32_MAX));
  guest::append(call);
}

bool takes_memory(const Api& api) {
  return api.decode != nullptr && (allocates(api.kind) || api.kind == CallKind::kPoolAlloc);
}

void note_memory_outside_window(const CUpti_CallbackData& data, const Api& api) {
  const Arguments arguments = api.decode(data.functionParams);
  if (arguments.stream && uses_graphs() && is_capturing(*arguments.stream)) return;
  note_allocation(arguments.amount);
  note_new_libraries();
  if (Saver* saver = Saver::get())
    saver->note(api, data,
                {.kind = api.kind, .object = arguments.object, .amount = arguments.amount},
                nullptr);
}

}  // namespace

void enable_api_callbacks() {
  for (CUpti_CallbackId id = 0; id < kApis.size(); ++id) {
    const bool is_always = hints_at_concurrency(id) || takes_memory(kApis[id]);
    if (is_always || kApis[id].decode != nullptr)
      watch(CUPTI_CB_DOMAIN_DRIVER_API, id, is_always ? When::kAlways : When::kInWindows);
  }
  watch_for_unfollowed_calls();
}

void forget_known_kernels() { ++g_unloads; }

void on_driver_call(CUpti_CallbackId id, const CUpti_CallbackData& data) {
  const Api& api = kApis[id < kApis.size() ? id : 0];
  Saver* saver = Saver::get();
  if (data.callbackSite == CUPTI_API_EXIT) {
    const CUresult result = *static_cast<const CUresult*>(data.functionReturnValue);
    note_driver_result(id, result);
    if (std::exchange(g_entry.is_traced, false) && guest::is_tracing()) {
      record_call(id, data, api, result);
    } else if (takes_memory(api) && result == CUDA_SUCCESS) {
      note_memory_outside_window(data, api);
    }
    if (saver != nullptr && result == CUDA_SUCCESS) saver->after_call(id, data);
    return;
  }
  g_entry.is_traced = api.decode != nullptr && guest::is_tracing();
  if (g_entry.is_traced) {
    note_stream_use(api, data);
    g_entry.site = only_waits(api.kind)            ? guest::repeated_cuda_call_site(id)
                   : takes_site_on_entry(api.kind) ? guest::cuda_call_site(id)
                                                   : kNoIndex;
    g_entry.context = data.contextUid;
    if (saver != nullptr && api.kind == CallKind::kLaunch && saver->writer.is_admitting())
      saver->keeper.host_values().before_launch();
    g_entry.start = guest::now();
  } else if (hints_at_concurrency(id)) {
    note_concurrency_hint(id);
  } else {
    note_if_unfollowed(id);
  }
  // Within the call's time, since saving waits for the GPU only where the call would.
  if (saver != nullptr) saver->before_call(id, data);
}

}  // namespace bwprobe::probe
