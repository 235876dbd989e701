#pragma once

#include <cupti.h>

#include <map>
#include <memory>
#include <mutex>

#include "probe/cuda/cubin.h"
#include "probe/guest/guest.h"

namespace bwprobe::probe {

// The code of the plan's kernels, where it has a line table. CUPTI lends it only while a module
// loads.
class KeptCubins {
 public:
  using Cubin = std::shared_ptr<const std::string>;

  void note_module(const CUpti_ModuleResourceData& module) {
    const std::string_view cubin(module.pCubin, module.cubinSize);
    if (!has_line_table(cubin)) return;
    Cubin copy;
    const std::lock_guard lock(mutex_);
    for (const LaunchKey& target : guest::plan()->targets) {
      if (section_of(cubin, std::string(kCodeSection) + target.name).empty()) continue;
      if (!copy) copy = std::make_shared<const std::string>(cubin);
      const auto [entry, is_new] = cubins_.try_emplace(target.name, copy);
      // Of two kernels with one name, as an autotuner makes, a launch may be either.
      if (!is_new && entry->second && *entry->second != cubin) entry->second = nullptr;
    }
  }

  // Null if there is none.
  Cubin of(const std::string& kernel) {
    const std::lock_guard lock(mutex_);
    const auto entry = cubins_.find(kernel);
    return entry == cubins_.end() ? nullptr : entry->second;
  }

 private:
  std::mutex mutex_;
  std::map<std::string, Cubin> cubins_;
};

}  // namespace bwprobe::probe
