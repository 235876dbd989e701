#include "analyzers/rules/registry.h"

namespace bwprobe::rules {

const Registry& registry() {
  static const Registry all = [] {
    Registry listed;
#define RULE(Kind, name) listed.add(name);
#include "analyzers/rules/list.h"
#undef RULE
    return listed;
  }();
  return all;
}

std::vector<std::string> ids_that_need(View view) {
  std::vector<std::string> ids;
  const auto add = [&](const auto* rule) {
    if (std::ranges::count(rule->needs, view) > 0) ids.push_back(rule->id);
  };
  std::ranges::for_each(registry().program_rules, add);
  std::ranges::for_each(registry().kernel_rules, add);
  return ids;
}

const ProgramRule* program_rule(const std::string& id) {
  const auto found = std::ranges::find(registry().program_rules, id, &ProgramRule::id);
  return found == registry().program_rules.end() ? nullptr : *found;
}

const KernelRule* kernel_rule(const std::string& id) {
  const auto found = std::ranges::find(registry().kernel_rules, id, &KernelRule::id);
  return found == registry().kernel_rules.end() ? nullptr : *found;
}

}  // namespace bwprobe::rules
