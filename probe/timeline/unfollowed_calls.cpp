#include "probe/timeline/unfollowed_calls.h"

#include <map>

#include "probe/guest/guest.h"
#include "probe/timeline/callbacks.h"
#include "probe/timeline/calls_named.h"

namespace bwprobe::probe {
namespace {

std::map<CUpti_CallbackId, const char*>& losses() {
  static auto* const by_call = new std::map<CUpti_CallbackId, const char*>;
  return *by_call;
}

}  // namespace

void watch_for_unfollowed_calls() {
  const auto add = [](std::initializer_list<std::string_view> names, const char* loss,
                      When when = When::kInWindows) {
    for (const CUpti_CallbackId id : calls_named(names)) {
      losses()[id] = loss;
      watch(CUPTI_CB_DOMAIN_DRIVER_API, id, when);
    }
  };
  add({"cuGraphConditionalHandleCreate"},
      "a graph has a conditional node, and CUPTI may leave out the kernels inside it",
      When::kAlways);
  add({"cuStreamWaitValue", "cuStreamBatchMemOp", "cuWaitExternalSemaphores"},
      "a stream waits for a value in memory or for a semaphore, and what that orders is not known");
  add({"cuLaunchHostFunc_v2", "cuMemcpyWithAttributesAsync", "cuMemcpy3DWithAttributesAsync"},
      "it queues copies or host functions by calls of CUDA 13.2, which no timer's work includes");
}

void note_if_unfollowed(CUpti_CallbackId id) {
  if (const auto found = losses().find(id); found != losses().end())
    guest::report_loss(found->second);
}

}  // namespace bwprobe::probe
