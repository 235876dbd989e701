#include "probe/timeline/unfollowed_calls.h"

#include <map>

#include "probe/guest/guest.h"
#include "probe/timeline/calls_named.h"

namespace bwprobe::probe {
namespace {

std::map<CUpti_CallbackId, const char*>& losses() {
  static auto* const by_call = new std::map<CUpti_CallbackId, const char*>;
  return *by_call;
}

}  // namespace

void watch_for_unfollowed_calls(CUpti_SubscriberHandle subscriber) {
  const auto watch = [&](std::initializer_list<std::string_view> names, const char* loss) {
    for (const CUpti_CallbackId id : calls_named(names)) {
      losses()[id] = loss;
      cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
    }
  };
  watch({"cuGraphConditionalHandleCreate"},
        "a graph has a conditional node, and CUPTI may leave out the kernels inside it");
  watch(
      {"cuStreamWaitValue", "cuStreamBatchMemOp", "cuWaitExternalSemaphores"},
      "a stream waits for a value in memory or for a semaphore, and what that orders is not known");
}

void note_if_unfollowed(CUpti_CallbackId id) {
  if (const auto found = losses().find(id); found != losses().end())
    guest::report_loss(found->second);
}

}  // namespace bwprobe::probe
