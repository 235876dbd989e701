#pragma once

#include "analyzers/rules/rule.h"

namespace bwprobe::rules {

// The rules of list.h, in its order.
struct Registry {
  std::vector<const ProgramRule*> program_rules;
  std::vector<const KernelRule*> kernel_rules;

  void add(const ProgramRule& rule) { program_rules.push_back(&rule); }
  void add(const KernelRule& rule) { kernel_rules.push_back(&rule); }
};

const Registry& registry();

// The ids of the rules that cannot fire without this view.
std::vector<std::string> ids_that_need(View view);

// Null unless such a rule gives the finding.
const ProgramRule* program_rule(const std::string& id);

// Null unless the finding is about how one kernel runs, whatever the host does around it.
const KernelRule* kernel_rule(const std::string& id);

}  // namespace bwprobe::rules
