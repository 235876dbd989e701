// The counters view: hardware counters for the launches that the plan names.

#include <atomic>

#include <utility>

#include "probe/counters/range_profiler.h"
#include "probe/cuda/check.h"
#include "probe/cuda/launch.h"
#include "probe/guest/launch_gate.h"
#include "probe/guest/targets.h"

namespace bwprobe::probe {
namespace {

class CountersView {
 public:
  void enter_launch(const CUpti_CallbackData& data) {
    if (gave_up_) return;
    const Launch launch = decode_launch(data.functionName, data.functionParams);
    if (is_capturing(launch.stream)) return;
    std::optional<LaunchKey> key = targets_.note_launch(data.symbolName, launch.grid, launch.block);
    gate_.enter(key.has_value());
    if (!key) return;
    if (!profiler_ || profiler_->context() != data.context) {
      profiler_.reset();
      // Stays set if this throws: what stopped one sample would stop them all.
      gave_up_ = true;
      profiler_.emplace(data.context);
      gave_up_ = false;
    }
    profiler_->start();
    sampling_ = std::move(key);
  }

  void leave_launch() {
    const auto lock = gate_.leave();
    if (!lock) return;
    if (const std::optional<LaunchKey> key = std::exchange(sampling_, std::nullopt)) {
      guest::contained([&] { guest::append(CounterSample{*key, profiler_->stop()}); });
    }
    if (gave_up_ && guest::plan()->stop_when_sampled) _exit(0);
    targets_.stop_if_done();
    if (targets_.all_seen()) profiler_.reset();
  }

  void forget(CUcontext context) {
    gate_.enter(true);
    const auto lock = gate_.leave();
    if (profiler_ && profiler_->context() == context) profiler_.reset();
  }

 private:
  guest::Targets targets_;
  guest::LaunchGate gate_;
  std::optional<RangeProfiler> profiler_;
  std::optional<LaunchKey> sampling_;
  std::atomic<bool> gave_up_ = false;
};

void CUPTIAPI on_callback(void* user, CUpti_CallbackDomain domain, CUpti_CallbackId /*id*/,
                          const void* data) {
  guest::guarded([&] {
    auto& view = *static_cast<CountersView*>(user);
    if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
      view.forget(static_cast<const CUpti_ResourceData*>(data)->context);
    } else if (const auto& call = *static_cast<const CUpti_CallbackData*>(data);
               call.callbackSite == CUPTI_API_ENTER) {
      view.enter_launch(call);
    } else {
      view.leave_launch();
    }
  });
}

void start() {
  CUpti_SubscriberHandle subscriber = nullptr;
  BWPROBE_CUPTI(cuptiSubscribe, &subscriber, on_callback, new CountersView);
  for (const CUpti_CallbackId id : kLaunchCallbacks) {
    BWPROBE_CUPTI(cuptiEnableCallback, 1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
  }
  BWPROBE_CUPTI(cuptiEnableCallback, 1, subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING);
}

}  // namespace
}  // namespace bwprobe::probe

void bwprobe_start_view() { bwprobe::guest::contained(bwprobe::probe::start); }
