#include "probe/timeline/callbacks.h"

#include <map>
#include <mutex>

#include "probe/cuda/check.h"

namespace bwprobe::probe {
namespace {

using Callback = std::pair<CUpti_CallbackDomain, CUpti_CallbackId>;

struct Callbacks {
  std::mutex mutex;
  CUpti_SubscriberHandle subscriber = nullptr;
  std::map<Callback, When> all;
  bool is_in_window = false;

  void apply(const Callback& callback, When when) const {
    const bool is_on = when == When::kAlways || (when == When::kInWindows && is_in_window);
    const CUptiResult result =
        cuptiEnableCallback(is_on ? 1 : 0, subscriber, callback.first, callback.second);
    // The program may have brought a CUPTI that is older than this call.
    if (result != CUPTI_ERROR_INVALID_PARAMETER) check(result, "cuptiEnableCallback");
  }
};

Callbacks& callbacks() {
  static auto* const one = new Callbacks;
  return *one;
}

}  // namespace

void subscribe(CUpti_CallbackFunc callback) {
  BWPROBE_CUPTI(cuptiSubscribe, &callbacks().subscriber, callback, nullptr);
}

void watch(CUpti_CallbackDomain domain, CUpti_CallbackId id, When when) {
  const std::lock_guard lock(callbacks().mutex);
  When& own = callbacks().all[{domain, id}];
  if (own != When::kAlways) callbacks().apply({domain, id}, own = when);
}

void set_window_callbacks(bool are_on) {
  const std::lock_guard lock(callbacks().mutex);
  callbacks().is_in_window = are_on;
  for (const auto& [callback, when] : callbacks().all) {
    if (when == When::kInWindows) callbacks().apply(callback, when);
  }
}

}  // namespace bwprobe::probe
