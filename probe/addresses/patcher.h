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
  void on_resource(Sanitizer_CallbackId id, const void* data);

  [[nodiscard]] bool may_hold_a_graph_target(CUmodule module);

  // No kernel of the module may be running.
  void patch(CUcontext context, CUmodule module);
  void unpatch(CUmodule module);
  [[nodiscard]] bool is_patched(CUmodule module);

  // The context's sample buffers: this many if there is room for them, and one at least.
  std::vector<void*> buffers(CUcontext context, std::size_t count);

  Routes* routes(CUcontext context);

  enum class Part : std::uint8_t { kAll, kSectors };
  // Waits for the launch, copies that much of its buffer for the next two, and leaves it clear.
  void fetch(const Sanitizer_LaunchData& launch, void* buffer, Part part);
  AddressSample sample(const LaunchKey& key, const Sanitizer_LaunchData& launch);
  // `words` are those of the launch's arguments.
  FollowedWork followed(const LaunchKey& key, const Sanitizer_LaunchData& launch,
                        const std::vector<std::uint64_t>& words);

 private:
  struct Module {
    std::string cubin;
    bool may_hold_a_graph_target = false;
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
  bool sees_bulk_copies_ = false;
};

}  // namespace bwprobe::probe
