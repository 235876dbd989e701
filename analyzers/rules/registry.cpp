#include "analyzers/rules/registry.h"

namespace bwprobe::rules {
namespace {

std::string hyphenated(std::string function) {
  std::ranges::replace(function, '_', '-');
  return function;
}

Registry list_rules() {
  using enum Resource;
  constexpr Resources kLayout = kMemoryPath | Resources{kAtomics};
  constexpr const char* kRunAlongAdjacent =
      "let the last axis of the offsets, from tl.arange, run along adjacent elements; or store the "
      "tensor that way.";
  Registry all;
#define PROGRAM_RULE(name, ...) \
  all.program_rules.push_back({.id = hyphenated(#name), .check = name, __VA_ARGS__});
#define KERNEL_RULE(name, ...) \
  all.kernel_rules.push_back({.id = hyphenated(#name), .check = name, __VA_ARGS__});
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

std::string id_of(std::vector<Lead> (*check)(const Scope&)) {
  return std::ranges::find(registry().program_rules, check, &ProgramRule::check)->id;
}

std::vector<std::string> ids_that_need(View view) {
  std::vector<std::string> ids;
  for (const ProgramRule& rule : registry().program_rules) {
    if (view == View::kAddresses && rule.needs_addresses) ids.push_back(rule.id);
  }
  for (const KernelRule& rule : registry().kernel_rules) {
    if (view == View::kAddresses ? rule.needs_addresses : rule.needs_counters)
      ids.push_back(rule.id);
  }
  return ids;
}

const KernelRule* kernel_rule(const std::string& id) {
  const auto found = std::ranges::find(registry().kernel_rules, id, &KernelRule::id);
  return found == registry().kernel_rules.end() ? nullptr : &*found;
}

}  // namespace bwprobe::rules
