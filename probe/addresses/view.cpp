// The addresses view: what a few warps touch in the launches that the plan names, and which bytes
// each launch of two steps reads and writes.
//
// Patching happens around the driver's calls, not in the launch callbacks: those hold the stream's
// lock, and loading code there deadlocks on any stream but the default one (CUDA 13.0).

#include <sanitizer_patching.h>

#include "probe/addresses/calls.h"
#include "probe/addresses/check.h"
#include "probe/addresses/followed_queue.h"
#include "probe/addresses/follower.h"
#include "probe/addresses/graph_kernels.h"
#include "probe/addresses/patcher.h"
#include "probe/cuda/arguments.h"
#include "probe/cuda/launch.h"
#include "probe/cuda/planned_view.h"
#include "probe/cuda/run_alone.h"

namespace bwprobe::probe {
namespace {

class AddressesView {
 public:
  void on_resource(Sanitizer_CallbackId id, const void* data) {
    // Its copies go with the context.
    if (id == SANITIZER_CBID_RESOURCE_CONTEXT_DESTROY_STARTING) queue_.flush();
    patcher_.on_resource(id, data);
  }

  Follower& follower() { return follower_; }

  // What the driver copies within a launch is not the program's.
  void append_transfer(const std::optional<FollowedWork>& transfer) {
    if (transfer && !LaunchGate::is_alone()) queue_.add(*transfer);
  }

  void on_call(Sanitizer_CallbackId id, const Sanitizer_CallbackData& call) {
    const bool is_entry = call.callbackSite == SANITIZER_API_ENTER;
    if (std::ranges::count(kCaptures, id) > 0) {
      on_capture_call(gate_, targets_, call, is_entry);
    } else if (!is_entry) {
      if (std::ranges::count(kInstantiations, id) > 0) leave_instantiation(call);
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
    if (node.isGraphUpload != 0) return;
    if (node.nodeType == CU_GRAPH_NODE_TYPE_KERNEL) return begin_kernel_node(node);
    if (!is_routing()) return;
    if (node.nodeType == CU_GRAPH_NODE_TYPE_MEMCPY)
      samples_.push_back({.transfer = follower_.note_copy(node.memcpyData)});
    if (node.nodeType == CU_GRAPH_NODE_TYPE_MEMSET)
      samples_.push_back({.transfer = follower_.note_memset(node.memsetData)});
  }

 private:
  // One launch, for one or both of the two purposes; or a copy or memset in a graph.
  struct Sample {
    std::optional<Targets::Pick> pick;
    std::optional<LaunchKey> followed;
    Sanitizer_LaunchData launch{};
    void* buffer = nullptr;  // Null until it has been launched.
    std::uint32_t arguments = 0;
    std::vector<std::uint64_t> words;
    std::optional<FollowedWork> transfer;

    [[nodiscard]] const LaunchKey& key() const { return pick ? pick->launch : *followed; }
  };

  [[nodiscard]] bool wants_graph_launches() const {
    return targets_.wants_graph_launches() || follower_.wants_graph_launches();
  }
  [[nodiscard]] bool is_routing() const { return LaunchGate::is_alone() && routes_ != nullptr; }

  void begin_kernel_node(const Sanitizer_GraphNodeLaunchData& node) {
    const Sanitizer_LaunchData& launch = node.launchData;
    const bool is_patched = patcher_.is_patched(launch.module);
    const LaunchKey kind{launch.functionName,
                         {launch.gridDim_x, launch.gridDim_y, launch.gridDim_z},
                         {launch.blockDim_x, launch.blockDim_y, launch.blockDim_z},
                         0,
                         true};
    const bool has_room = is_routing() && is_patched && !free_buffers_.empty();
    Sample sample{.pick = targets_.note_launch(kind, [&] { return has_room; }),
                  .followed = follower_.note_launch(kind),
                  .launch = launch};
    if (is_routing()) {
      const auto graph = graphs_.find(node.graphExec);
      const std::size_t place = nodes_seen_[kind]++;
      if (sample.followed && graph != graphs_.end() && place < graph->second.words[kind].size())
        sample.words = graph->second.words[kind][place];
      if (has_room && (sample.pick || sample.followed)) route(sample);
      if (sample.pick || sample.followed) samples_.push_back(std::move(sample));
    }
    if (is_patched) {
      BWPROBE_SANITIZER(sanitizerSetLaunchCallbackData, launch.hLaunch, launch.function,
                        launch.hStream,
                        is_routing() ? reinterpret_cast<char*>(routes_) + kRoutesTag : nullptr);
    }
  }

  void route(Sample& sample) {
    sample.buffer = free_buffers_.back();
    free_buffers_.pop_back();
    std::uint64_t at = sample.launch.gridId;
    while (routes_->to[at % kRouteSlots].buffer != nullptr) ++at;
    routes_->to[at % kRouteSlots] = {sample.launch.gridId,
                                     static_cast<SampleBuffer*>(sample.buffer)};
  }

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
    CUmodule module = module_of(launch.function);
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
    if (!wants_graph_launches() && !has_patched_launches_) return;
    if (!enter_alone(gate_, targets_)) return;
    unpatch_launches();
    if (!wants_graph_launches()) return;
    const GraphKernels& graph = new_graph_.emplace(instantiation_of(call).hGraph);
    most_nodes_ = std::max(most_nodes_, graph.functions.size());
    std::set<CUmodule> modules;
    for (CUfunction kernel : std::set(graph.functions.begin(), graph.functions.end())) {
      modules.insert(module_of(kernel));
      note_local_bytes(kernel);
    }
    for (CUmodule module : modules) {
      if (!patcher_.may_hold_a_graph_target(module) || patcher_.is_patched(module)) continue;
      patcher_.patch(call.context, module);
      patched_for_graphs_.push_back(module);
    }
  }

  // All the calls' parameters begin the same way.
  static const cuGraphInstantiateWithFlags_params& instantiation_of(
      const Sanitizer_CallbackData& call) {
    return *static_cast<const cuGraphInstantiateWithFlags_params*>(call.functionParams);
  }

  void leave_instantiation(const Sanitizer_CallbackData& call) {
    if (!LaunchGate::is_alone() || !new_graph_) return;
    if (*static_cast<const CUresult*>(call.functionReturnValue) == CUDA_SUCCESS)
      graphs_.insert_or_assign(*instantiation_of(call).phGraphExec, std::move(*new_graph_));
    new_graph_.reset();
  }

  void enter_graph_launch(const Sanitizer_CallbackData& call) {
    if (!wants_graph_launches() && !has_patched_launches_) return gate_.enter(false);
    if (!enter_alone(gate_, targets_)) return;
    unpatch_launches();
    if (!wants_graph_launches()) return;
    routes_ = patcher_.routes(call.context);
    *routes_ = {};
    nodes_seen_.clear();
    const auto sampled = std::ranges::count(guest::plan()->targets, true, &LaunchKey::in_graph);
    const std::size_t wanted = follower_.wants_graph_launches()
                                   ? std::clamp<std::size_t>(most_nodes_, 1, kMostFollowedAtOnce)
                                   : std::min<std::size_t>(sampled, kMostSamplesAtOnce);
    free_buffers_ = patcher_.buffers(call.context, wanted);
    if (follower_.wants_graph_launches() && free_buffers_.size() < wanted)
      guest::report_loss("too little GPU memory is free to follow the bytes through a graph",
                         "leave 34 MB free for each of its kernels");
  }

  void leave_call() {
    const auto lock = gate_.leave();
    if (!lock) return;
    free_buffers_.clear();
    routes_ = nullptr;
    bool is_idle = false;
    bool has_followed = false;
    for (const Sample& sample : std::exchange(samples_, {})) {
      if (sample.transfer) queue_.add(*sample.transfer);
      if (sample.buffer != nullptr) guest::contained([&] { collect(sample); });
      if (sample.pick) Targets::finish(sample.pick->target);
      is_idle = is_idle || sample.buffer != nullptr;
      has_followed = has_followed || sample.followed;
    }
    if (has_followed) follower_.finish_call([&] { queue_.flush(); });
    // Patching takes milliseconds, so a step's modules keep their patches until it is over.
    if (is_idle && !follower_.is_under_way()) unpatch_launches();
    has_patched_launches_ = !patched_for_launches_.empty();
    if (!wants_graph_launches()) {
      for (CUmodule module : std::exchange(patched_for_graphs_, {})) patcher_.unpatch(module);
    }
  }

  void unpatch_launches() {
    for (CUmodule module : std::exchange(patched_for_launches_, {})) patcher_.unpatch(module);
  }

  // Patching adds to a kernel's local memory, so its own size is noted first.
  void note_local_bytes(CUfunction launched) {
    int local_bytes = 0;
    cuFuncGetAttribute(&local_bytes, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, as_function(launched));
    // Two kernels may share a name, as in a replay.
    if (!patcher_.is_patched(module_of(launched))) local_bytes_[name_of(launched)] = local_bytes;
  }

  void collect(const Sample& pending) {
    if (!pending.key().in_graph) sanitizerSetCallbackData(pending.launch.function, nullptr);
    if (cuCtxSynchronize() != CUDA_SUCCESS)
      throw guest::Failure("a kernel faulted on the GPU while it was being sampled", "");
    CUcontext context = pending.launch.context;
    if (pending.followed) {
      FollowedWork work = patcher_.followed(*pending.followed, pending.launch, pending.words);
      work.arguments = pending.arguments;
      queue_.add(std::move(work),
                 patcher_.touched(context, pending.buffer, FollowedQueue::kMostPending));
    }
    if (pending.pick) append_sample(pending);
    Patcher::clear(context, pending.buffer);
  }

  void append_sample(const Sample& pending) {
    AddressSample sample = patcher_.sample(pending.pick->launch, pending.launch, pending.buffer);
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
  FollowedQueue queue_;
  Patcher patcher_;
  std::atomic<bool> has_patched_launches_ = false;

  LaunchGate gate_;  // Guards all below.
  std::vector<Sample> samples_;
  std::vector<void*> free_buffers_;
  Routes* routes_ = nullptr;
  std::optional<GraphKernels> new_graph_;
  std::map<CUgraphExec, GraphKernels> graphs_;
  std::size_t most_nodes_ = 0;
  std::map<LaunchKey, std::size_t> nodes_seen_;  // In the graph that is being launched.
  std::set<CUmodule> patched_for_launches_;
  std::vector<CUmodule> patched_for_graphs_;
  std::map<std::string, int> local_bytes_;  // By kernel.
};

void SANITIZERAPI on_callback(void* /*user*/, Sanitizer_CallbackDomain domain,
                              Sanitizer_CallbackId id, const void* data) {
  if (domain == SANITIZER_CB_DOMAIN_RESOURCE && id == SANITIZER_CBID_RESOURCE_INIT_FINISHED) return;
  constexpr auto view = planned_view<AddressesView>;
  // A module that is loaded lazily may be loaded by our own call.
  if (domain == SANITIZER_CB_DOMAIN_RESOURCE)
    return guest::contained([&] { view().on_resource(id, data); });
  guest::guarded([&] {
    if (domain == SANITIZER_CB_DOMAIN_LAUNCH) {
      view().begin_launch(*static_cast<const Sanitizer_LaunchData*>(data));
    } else if (domain == SANITIZER_CB_DOMAIN_GRAPHS) {
      view().begin_node(*static_cast<const Sanitizer_GraphNodeLaunchData*>(data));
    } else if (domain == SANITIZER_CB_DOMAIN_MEMCPY) {
      view().append_transfer(
          view().follower().note_copy(*static_cast<const Sanitizer_MemcpyData*>(data)));
    } else if (domain == SANITIZER_CB_DOMAIN_MEMSET) {
      view().append_transfer(
          view().follower().note_memset(*static_cast<const Sanitizer_MemsetData*>(data)));
    } else if (domain == SANITIZER_CB_DOMAIN_DRIVER_API) {
      view().on_call(id, *static_cast<const Sanitizer_CallbackData*>(data));
    }
  });
}

void start() {
  Sanitizer_SubscriberHandle subscriber = subscribe(on_callback);
  BWPROBE_SANITIZER(sanitizerEnableCallback, 1, subscriber, SANITIZER_CB_DOMAIN_GRAPHS,
                    SANITIZER_CBID_GRAPHS_NODE_LAUNCH_BEGIN);
  if (!guest::plan()->followed.empty() || guest::plan()->hold != Hold::kNone) {
    BWPROBE_SANITIZER(sanitizerEnableDomain, 1, subscriber, SANITIZER_CB_DOMAIN_MEMCPY);
    BWPROBE_SANITIZER(sanitizerEnableDomain, 1, subscriber, SANITIZER_CB_DOMAIN_MEMSET);
  }
  enable_calls(subscriber, kLaunches);
  enable_calls(subscriber, kGraphLaunches);
  enable_calls(subscriber, kInstantiations);
  enable_calls(subscriber, kCaptures);
}

}  // namespace
}  // namespace bwprobe::probe

void bwprobe_start_view() { bwprobe::guest::contained(bwprobe::probe::start); }
