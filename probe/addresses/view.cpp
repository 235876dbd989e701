// The addresses view: what a few warps touch in the launches that the plan names, and which bytes
// each launch of two steps reads and writes.
//
// Patching happens around the driver's calls, not in the launch callbacks: those hold the stream's
// lock, and loading code there deadlocks on any stream but the default one (CUDA 13.0).

#include <sanitizer_driver_cbid.h>
#include <sanitizer_patching.h>

#include "probe/addresses/check.h"
#include "probe/addresses/follower.h"
#include "probe/addresses/patcher.h"
#include "probe/cuda/arguments.h"
#include "probe/cuda/launch.h"
#include "probe/cuda/run_alone.h"

namespace bwprobe::probe {
namespace {

#define CALL(name) \
  Sanitizer_CallbackId { SANITIZER_CBID_DRIVER_API_##name }
constexpr std::array kLaunches = {CALL(cuLaunchKernel),
                                  CALL(cuLaunchKernel_ptsz),
                                  CALL(cuLaunchKernelEx),
                                  CALL(cuLaunchKernelEx_ptsz),
                                  CALL(cuLaunchCooperativeKernel),
                                  CALL(cuLaunchCooperativeKernel_ptsz)};
constexpr std::array kGraphLaunches = {CALL(cuGraphLaunch), CALL(cuGraphLaunch_ptsz)};
constexpr std::array kInstantiations = {
    CALL(cuGraphInstantiate), CALL(cuGraphInstantiate_v2), CALL(cuGraphInstantiateWithFlags),
    CALL(cuGraphInstantiateWithParams), CALL(cuGraphInstantiateWithParams_ptsz)};
constexpr std::array kCaptures = {
    CALL(cuStreamBeginCapture_v2),     CALL(cuStreamBeginCapture_v2_ptsz),
    CALL(cuStreamBeginCaptureToGraph), CALL(cuStreamBeginCaptureToGraph_ptsz),
    CALL(cuStreamEndCapture),          CALL(cuStreamEndCapture_ptsz)};
#undef CALL

void add_kernels_of(CUgraph graph, std::set<CUfunction>& kernels) {
  std::size_t count = 0;
  cuGraphGetNodes(graph, nullptr, &count);
  std::vector<CUgraphNode> nodes(count);
  cuGraphGetNodes(graph, nodes.data(), &count);
  for (CUgraphNode node : nodes) {
    CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
    cuGraphNodeGetType(node, &type);
    CUDA_KERNEL_NODE_PARAMS kernel{};
    CUgraph child = nullptr;
    if (type == CU_GRAPH_NODE_TYPE_KERNEL &&
        cuGraphKernelNodeGetParams(node, &kernel) == CUDA_SUCCESS) {
      kernels.insert(kernel.func != nullptr ? kernel.func
                                            : reinterpret_cast<CUfunction>(kernel.kern));
    } else if (type == CU_GRAPH_NODE_TYPE_GRAPH &&
               cuGraphChildGraphNodeGetGraph(node, &child) == CUDA_SUCCESS) {
      add_kernels_of(child, kernels);
    }
  }
}

class AddressesView {
 public:
  Patcher& patcher() { return patcher_; }
  Follower& follower() { return follower_; }

  void on_call(Sanitizer_CallbackId id, const Sanitizer_CallbackData& call) {
    const bool is_entry = call.callbackSite == SANITIZER_API_ENTER;
    if (std::ranges::count(kCaptures, id) > 0) {
      on_capture_call(gate_, targets_, call, is_entry);
    } else if (!is_entry) {
      leave_call();
    } else if (std::ranges::count(kLaunches, id) > 0) {
      enter_launch(call);
    } else if (std::ranges::count(kGraphLaunches, id) > 0) {
      enter_graph_launch(call);
    } else {
      enter_instantiation(call);
    }
  }

  void begin_launch(const Sanitizer_LaunchData& launch) {
    if (!LaunchGate::is_alone() || samples_.empty() || free_buffers_.empty() ||
        samples_[0].key().name != launch.functionName) {
      return;
    }
    BWPROBE_SANITIZER(sanitizerSetCallbackData, launch.function, free_buffers_[0]);
    samples_[0].launch = launch;
    samples_[0].buffer = free_buffers_[0];
  }

  void begin_node(const Sanitizer_GraphNodeLaunchData& node) {
    if (node.nodeType != CU_GRAPH_NODE_TYPE_KERNEL || node.isGraphUpload != 0) return;
    const Sanitizer_LaunchData& launch = node.launchData;
    const bool is_patched = patcher_.is_patched(launch.module);
    const auto pick = targets_.note_launch(
        {launch.functionName,
         {launch.gridDim_x, launch.gridDim_y, launch.gridDim_z},
         {launch.blockDim_x, launch.blockDim_y, launch.blockDim_z},
         0,
         true},
        [&] { return LaunchGate::is_alone() && is_patched && !free_buffers_.empty(); });
    if (pick) {
      routes_->to[samples_.size()] = {launch.gridId,
                                      static_cast<SampleBuffer*>(free_buffers_.back())};
      samples_.push_back({.pick = pick, .launch = launch, .buffer = free_buffers_.back()});
      free_buffers_.pop_back();
      routes_->count = static_cast<std::uint32_t>(samples_.size());
    }
    if (is_patched) {
      const bool is_sampling = LaunchGate::is_alone() && routes_ != nullptr;
      BWPROBE_SANITIZER(sanitizerSetLaunchCallbackData, launch.hLaunch, launch.function,
                        launch.hStream,
                        is_sampling ? reinterpret_cast<char*>(routes_) + kRoutesTag : nullptr);
    }
  }

 private:
  // One launch, for one or both of the two purposes.
  struct Sample {
    std::optional<Targets::Pick> pick;
    std::optional<LaunchKey> followed;
    Sanitizer_LaunchData launch{};
    void* buffer = nullptr;  // Null until it has been launched.
    std::uint32_t arguments = 0;
    std::vector<std::uint64_t> words;

    [[nodiscard]] const LaunchKey& key() const { return pick ? pick->launch : *followed; }
  };

  void enter_launch(const Sanitizer_CallbackData& call) {
    const Launch launch = decode_launch(call.functionName, call.functionParams);
    if (is_capturing(launch.stream)) return;
    const LaunchKey kind{name_of(launch.function), launch.grid, launch.block};
    const auto pick = targets_.note_launch(kind, [] { return true; });
    const auto followed = follower_.note_launch(kind);
    if (!pick && !followed && !has_patched_launches_) return gate_.enter(false);
    // Patching rewrites code that earlier launches may still be running.
    const bool may_sample = enter_alone(gate_, targets_);
    if (!pick && !followed) return may_sample ? unpatch_launches() : void();
    samples_ = {{.pick = pick,
                 .followed = followed,
                 .arguments = digest_of(launch),
                 .words = words_of(launch)}};
    if (!may_sample) return;
    CUmodule module = load(launch.function);
    if (pick) {
      if (patched_for_launches_.erase(module) > 0) patcher_.unpatch(module);
      note_local_bytes(launch.function);
    }
    const std::vector<void*> buffers = patcher_.buffers(call.context, 1);
    if (!patcher_.is_patched(module)) {
      patcher_.patch(call.context, module);
      patched_for_launches_.insert(module);
    }
    free_buffers_ = buffers;
  }

  // A graph fixes its kernels' registers now, so they must have their patches now.
  void enter_instantiation(const Sanitizer_CallbackData& call) {
    if (!targets_.wants_graph_launches() && !has_patched_launches_) return;
    if (!enter_alone(gate_, targets_)) return;
    unpatch_launches();
    if (!targets_.wants_graph_launches()) return;
    std::set<CUfunction> kernels;
    // All the calls' parameters begin the same way.
    add_kernels_of(
        static_cast<const cuGraphInstantiateWithFlags_params*>(call.functionParams)->hGraph,
        kernels);
    std::set<CUmodule> modules;
    for (CUfunction kernel : kernels) {
      modules.insert(load(kernel));
      note_local_bytes(kernel);
    }
    for (CUmodule module : modules) {
      if (!patcher_.may_hold_a_graph_target(module) || patcher_.is_patched(module)) continue;
      patcher_.patch(call.context, module);
      patched_for_graphs_.push_back(module);
    }
  }

  void enter_graph_launch(const Sanitizer_CallbackData& call) {
    if (!targets_.wants_graph_launches() && !has_patched_launches_) return gate_.enter(false);
    if (!enter_alone(gate_, targets_)) return;
    unpatch_launches();
    if (!targets_.wants_graph_launches()) return;
    routes_ = patcher_.routes(call.context);
    routes_->count = 0;
    const auto wanted = std::ranges::count(guest::plan()->targets, true, &LaunchKey::in_graph);
    free_buffers_ =
        patcher_.buffers(call.context, std::min<std::size_t>(wanted, kMostSamplesAtOnce));
  }

  void leave_call() {
    const auto lock = gate_.leave();
    if (!lock) return;
    free_buffers_.clear();
    routes_ = nullptr;
    const bool is_idle = !samples_.empty() && samples_[0].buffer != nullptr;
    for (const Sample& sample : std::exchange(samples_, {})) {
      if (sample.buffer != nullptr) guest::contained([&] { collect(sample); });
      if (sample.pick) Targets::finish(sample.pick->target);
      if (sample.followed) follower_.finish_launch();
    }
    // Patching takes milliseconds, so a step's modules keep their patches until it is over.
    if (is_idle && !follower_.is_under_way()) unpatch_launches();
    has_patched_launches_ = !patched_for_launches_.empty();
    if (!targets_.wants_graph_launches()) {
      for (CUmodule module : std::exchange(patched_for_graphs_, {})) patcher_.unpatch(module);
    }
  }

  void unpatch_launches() {
    for (CUmodule module : std::exchange(patched_for_launches_, {})) patcher_.unpatch(module);
  }

  static CUmodule load(CUfunction launched) {
    CUfunction function = as_function(launched);
    CUmodule module = nullptr;
    cuFuncLoad(function);
    cuFuncGetModule(&module, function);
    return module;
  }

  // Patching adds to a kernel's local memory, so its own size is noted first.
  void note_local_bytes(CUfunction launched) {
    int local_bytes = 0;
    cuFuncGetAttribute(&local_bytes, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, as_function(launched));
    local_bytes_.emplace(name_of(launched), local_bytes);
  }

  void collect(const Sample& pending) {
    if (!pending.key().in_graph) sanitizerSetCallbackData(pending.launch.function, nullptr);
    patcher_.fetch(pending.launch, pending.buffer,
                   pending.pick ? Patcher::Part::kAll : Patcher::Part::kSectors);
    if (pending.followed) {
      FollowedWork work = patcher_.followed(*pending.followed, pending.launch, pending.words);
      work.arguments = pending.arguments;
      guest::append(work);
    }
    if (!pending.pick) return;
    AddressSample sample = patcher_.sample(pending.pick->launch, pending.launch);
    // A graph's kernel that its route missed must not pass for one that touches nothing.
    if (sample.launch.in_graph && sample.instructions.empty()) return;
    sample.arguments = pending.arguments;
    sample.local_bytes = local_bytes_[sample.launch.name];
    guest::python_caller([](const Location& line, void* to) { *static_cast<Location*>(to) = line; },
                         &sample.caller);
    guest::append(sample);
  }

  Targets targets_;
  Follower follower_;
  Patcher patcher_;
  std::atomic<bool> has_patched_launches_ = false;

  LaunchGate gate_;  // Guards all below.
  std::vector<Sample> samples_;
  std::vector<void*> free_buffers_;
  Routes* routes_ = nullptr;
  std::set<CUmodule> patched_for_launches_;
  std::vector<CUmodule> patched_for_graphs_;
  std::map<std::string, int> local_bytes_;  // By kernel.
};

void SANITIZERAPI on_callback(void* user, Sanitizer_CallbackDomain domain, Sanitizer_CallbackId id,
                              const void* data) {
  auto& view = *static_cast<AddressesView*>(user);
  // A module that is loaded lazily may be loaded by our own call.
  if (domain == SANITIZER_CB_DOMAIN_RESOURCE)
    return guest::contained([&] { view.patcher().on_resource(id, data); });
  guest::guarded([&] {
    if (domain == SANITIZER_CB_DOMAIN_LAUNCH) {
      view.begin_launch(*static_cast<const Sanitizer_LaunchData*>(data));
    } else if (domain == SANITIZER_CB_DOMAIN_GRAPHS) {
      view.begin_node(*static_cast<const Sanitizer_GraphNodeLaunchData*>(data));
    } else if (domain == SANITIZER_CB_DOMAIN_MEMCPY) {
      view.follower().note_copy(*static_cast<const Sanitizer_MemcpyData*>(data));
    } else if (domain == SANITIZER_CB_DOMAIN_MEMSET) {
      view.follower().note_memset(*static_cast<const Sanitizer_MemsetData*>(data));
    } else {
      view.on_call(id, *static_cast<const Sanitizer_CallbackData*>(data));
    }
  });
}

void start() {
  Sanitizer_SubscriberHandle subscriber = nullptr;
  BWPROBE_SANITIZER(sanitizerSubscribe, &subscriber, on_callback, new AddressesView);
  BWPROBE_SANITIZER(sanitizerEnableDomain, 1, subscriber, SANITIZER_CB_DOMAIN_RESOURCE);
  BWPROBE_SANITIZER(sanitizerEnableCallback, 1, subscriber, SANITIZER_CB_DOMAIN_LAUNCH,
                    SANITIZER_CBID_LAUNCH_BEGIN);
  BWPROBE_SANITIZER(sanitizerEnableCallback, 1, subscriber, SANITIZER_CB_DOMAIN_GRAPHS,
                    SANITIZER_CBID_GRAPHS_NODE_LAUNCH_BEGIN);
  if (!guest::plan()->followed.empty()) {
    BWPROBE_SANITIZER(sanitizerEnableDomain, 1, subscriber, SANITIZER_CB_DOMAIN_MEMCPY);
    BWPROBE_SANITIZER(sanitizerEnableDomain, 1, subscriber, SANITIZER_CB_DOMAIN_MEMSET);
  }
  const auto enable = [&](Sanitizer_CallbackId id) {
    BWPROBE_SANITIZER(sanitizerEnableCallback, 1, subscriber, SANITIZER_CB_DOMAIN_DRIVER_API, id);
  };
  std::ranges::for_each(kLaunches, enable);
  std::ranges::for_each(kGraphLaunches, enable);
  std::ranges::for_each(kInstantiations, enable);
  std::ranges::for_each(kCaptures, enable);
}

}  // namespace
}  // namespace bwprobe::probe

void bwprobe_start_view() { bwprobe::guest::contained(bwprobe::probe::start); }
