#pragma once

#include <deque>

#include "probe/cuda/arguments.h"
#include "probe/saving/keeper.h"

namespace bwprobe::probe {

// Notes the program's modules, its variables and the kernels that it launches.
class CodeNotes {
 public:
  CodeNotes(JournalWriter& writer, Keeper& keeper) : writer_(writer), keeper_(keeper) {}

  void note_loaded(const CUpti_ModuleResourceData& module);
  void note_unloaded(const CUpti_ModuleResourceData& module);
  // Around a call that gives a module's handle, and may load it.
  static void before_lookup();
  void after_lookup(CUmodule module);
  void note_variable(CUmodule module, const char* name, std::uint64_t address, std::uint64_t size);

  // False if it is not in the journal. With `is_early`, the keeper learns what it points to.
  bool note_launch(const Launch& launch, std::span<const CUlaunchAttribute> attributes,
                   const journal::Origin& origin, bool is_early);

 private:
  struct Known {
    std::uint32_t id;
    std::string name;
    std::vector<Parameter> parameters;
  };

  const Known& known(CUfunction launched);
  void note_managed_variables(CUmodule module);

  JournalWriter& writer_;
  Keeper& keeper_;
  std::mutex mutex_;  // Never held during a call to the driver.
  std::deque<Known> kernels_;
  std::set<std::string> managed_names_;  // Of all modules.
  // These two are emptied when a module is unloaded, as its handles may come back as another's.
  std::map<std::tuple<CUfunction, CUcontext>, const Known*> by_handle_;
  std::set<std::uint64_t> variables_;
};

}  // namespace bwprobe::probe
