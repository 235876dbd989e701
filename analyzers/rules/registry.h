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
};

struct Registry {
  std::vector<ProgramRule> program_rules;
  std::vector<KernelRule> kernel_rules;
};

const Registry& registry();

// Whether the finding is about how one kernel runs, whatever the host does around it.
bool is_kernel_rule(const std::string& id);

}  // namespace bwprobe::rules
