#pragma once

#include <set>

#include "probe/edits/memory.h"

namespace bwprobe::replay {

// The saved kernel or an edited one, loaded and ready to launch with the saved parameters.
class Kernel {
 public:
  // `code` is a cubin or PTX, and `label` names it in messages. With no `entry`, the kernel is the
  // one of the saved name. Throws InputError if it cannot take the saved one's place.
  Kernel(const SavedLaunch& saved, const std::string& code, const std::string& label,
         const std::string& entry, const LaunchShape& shape);

  // The regions of variables that the program left as this module initializes them.
  [[nodiscard]] std::set<std::size_t> untouched_variables(const Memory& memory) const;
  // Finds the saved variables, apart from these, for which an edit may have other values.
  void bind_variables(const std::set<std::size_t>& left_alone);

  [[nodiscard]] const Variables& variables() const { return variables_; }
  [[nodiscard]] bool is_debug_build() const;
  void launch() const;
  // Those that were left alone, which the original does not write. `width` is a value's.
  void add_writes_to_own_variables(Difference& difference, std::size_t width) const;

 private:
  // Its address and size; zeros if the module has none of that name.
  [[nodiscard]] std::pair<CUdeviceptr, std::size_t> find_variable(const Region& saved) const;
  void check_parameters(const std::string& name) const;

  const SavedLaunch& saved_;
  std::string label_;
  std::string cubin_;
  LaunchShape shape_;
  CUmodule module_ = nullptr;
  CUfunction function_ = nullptr;
  std::map<std::string, std::string> variable_names_;  // Mangled, by the demangled.
  Variables variables_;
  std::map<std::size_t, std::string> initial_values_;  // Of those left alone, by their regions.
  std::vector<std::string> parameters_;
};

}  // namespace bwprobe::replay
