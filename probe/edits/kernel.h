#pragma once

#include <set>
#include <span>

#include "capture/replay.h"
#include "probe/edits/memory.h"

namespace bwprobe::replay {

// The saved kernel or an edited one, loaded and ready to launch with the saved parameters.
class Kernel {
 public:
  // With no entry, the kernel is the one of the saved name. Throws InputError if it cannot take the
  // saved one's place.
  Kernel(const SavedLaunch& saved, const Candidate& candidate);

  // The regions of variables that the program left as this module initializes them.
  [[nodiscard]] std::set<std::size_t> untouched_variables(const Memory& memory) const;
  // Finds the saved variables. For those that are left alone, an edit may have other values.
  void bind_variables(const std::set<std::size_t>& left_alone);

  [[nodiscard]] const Variables& variables() const { return variables_; }
  [[nodiscard]] const std::string& cubin() const { return cubin_; }
  [[nodiscard]] const std::string& name() const { return name_; }  // Mangled.
  [[nodiscard]] CUmodule module() const { return module_; }
  [[nodiscard]] CUfunction function() const { return function_; }
  [[nodiscard]] const LaunchShape& shape() const { return shape_; }

  void launch(std::span<const Scalar> changed = {}) const;

 private:
  // Its address and size; zeros if the module has none of that name.
  [[nodiscard]] std::pair<CUdeviceptr, std::size_t> find_variable(const Region& saved) const;
  void set_parameters(const std::vector<Scalar>& scalars);

  const SavedLaunch& saved_;
  std::string label_;
  std::string cubin_;
  std::string name_;
  LaunchShape shape_;
  CUmodule module_ = nullptr;
  CUfunction function_ = nullptr;
  std::map<std::string, std::string> variable_names_;  // Mangled, by the demangled.
  Variables variables_;
  std::vector<std::string> parameters_;
};

}  // namespace bwprobe::replay
