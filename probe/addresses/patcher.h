#pragma once

#include <sanitizer_callbacks.h>

#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "capture/followed_work.h"
#include "probe/addresses/decode_buffer.h"

namespace bwprobe::probe {

// Puts our patch into modules, and turns what it wrote into samples. Patching and collecting are
// for one thread at a time, and not for a callback that holds a stream's lock.
class Patcher {
 public:
  Patcher();

  void on_resource(Sanitizer_CallbackId id, const void* data);

  [[nodiscard]] bool may_hold_a_graph_target(CUmodule module);

  // No kernel of the module may be running.
  void patch(CUcontext context, CUmodule module);
  void unpatch(CUmodule module);
  [[nodiscard]] bool is_patched(CUmodule module);

  // The context's sample buffers: this many if there is room for them, and one at least.
  std::vector<void*> buffers(CUcontext context, std::size_t count);

  Routes* routes(CUcontext context);

  // These are for after the launch has ended.
  AddressSample sample(const LaunchKey& key, const Sanitizer_LaunchData& launch, void* buffer);
  // The copy is good until `kept` more have been taken.
  const TouchedSectors* touched(CUcontext context, void* buffer, std::size_t kept);
  static void clear(CUcontext context, void* buffer);

  // Without its extents. `words` are those of the launch's arguments.
  FollowedWork followed(const LaunchKey& key, const Sanitizer_LaunchData& launch,
                        const std::vector<std::uint64_t>& words);

 private:
  struct Module {
    std::string cubin;
    bool may_hold_a_graph_target = false;
    std::map<std::string, bool> has_unseen_accesses;  // By kernel.
  };

  void keep_if_wanted(const Sanitizer_ResourceModuleData& module);

  std::mutex mutex_;  // Never held during a call to the driver, which calls on_resource().
  AllocationMap allocations_;
  std::map<CUmodule, Module> modules_;
  std::set<CUmodule> patched_;
  std::set<CUcontext> prepared_;
  std::map<CUcontext, std::vector<void*>> buffers_;
  std::map<CUcontext, void*> routes_;

  std::unique_ptr<SampleBuffer> copy_;
  std::map<CUcontext, std::vector<void*>> touched_copies_;  // Pinned; the oldest first.
  std::set<std::pair<std::string_view, bool>> wanted_;      // Each name, and whether in a graph.
  bool sees_bulk_copies_ = false;
};

}  // namespace bwprobe::probe
