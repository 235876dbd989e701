#pragma once

#include <string>
#include <vector>

#include "analyzers/rules/rule.h"

// The rules of list.h, in its order.

namespace bwprobe::rules {

struct ProgramRule {
  std::string id;
  std::vector<Lead> (*check)(const Scope&);
};

struct KernelRule {
  std::string id;
  std::optional<Cause> (*check)(const KernelProfile&);
  Resources lowers;                // The others' times stay, and bound the gain.
  bool is_about_the_grid = false;  // So it says nothing of the kernel's other launch shapes.
  bool needs_counters = false;
  const char* fix_in_triton = nullptr;  // Where a kernel has no threads or vector types to change.
};

struct Registry {
  std::vector<ProgramRule> program_rules;
  std::vector<KernelRule> kernel_rules;
};

const Registry& registry();

// Null unless the finding is about how one kernel runs, whatever the host does around it.
const KernelRule* kernel_rule(const std::string& id);

}  // namespace bwprobe::rules
