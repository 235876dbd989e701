#include "analyzers/rules/registry.h"

namespace bwprobe::rules {
namespace {

std::string id_of(std::string function) {
  std::ranges::replace(function, '_', '-');
  return function;
}

Registry list_rules() {
  using enum Resource;
  constexpr Resources kLayout = kMemoryPath | kBookkeeping | Resources{kAtomics};
  Registry all;
#define PROGRAM_RULE(name) all.program_rules.push_back({id_of(#name), name});
#define KERNEL_RULE(name, ...) \
  all.kernel_rules.push_back({.id = id_of(#name), .check = name, __VA_ARGS__});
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

const KernelRule* kernel_rule(const std::string& id) {
  const auto found = std::ranges::find(registry().kernel_rules, id, &KernelRule::id);
  return found == registry().kernel_rules.end() ? nullptr : &*found;
}

}  // namespace bwprobe::rules
