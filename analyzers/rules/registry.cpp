#include "analyzers/rules/registry.h"

namespace bwprobe::rules {
namespace {

std::string id_of(std::string function) {
  std::ranges::replace(function, '_', '-');
  return function;
}

Registry list_rules() {
  Registry all;
#define PROGRAM_RULE(name) all.program_rules.push_back({id_of(#name), name});
#define KERNEL_RULE(name) all.kernel_rules.push_back({id_of(#name), name});
#include "analyzers/rules/list.h"
#undef PROGRAM_RULE
#undef KERNEL_RULE
  return all;
}

}  // namespace

const Registry& registry() {
  static const Registry all = list_rules();
  return all;
}

bool is_kernel_rule(const std::string& id) {
  return std::ranges::count(registry().kernel_rules, id, &KernelRule::id) > 0;
}

}  // namespace bwprobe::rules
