#pragma once

#include <string>
#include <vector>

#include "analyzers/rules/rule.h"

// The rules of list.h, in its order.

namespace bwprobe::rules {

// Each library has its own way to do this.
inline constexpr std::string_view kStoreAdjacent =
    "store the data so that the elements it works through are adjacent";

struct ProgramRule {
  std::string id;
  std::vector<Lead> (*check)(const Scope&);
  bool needs_addresses = false;
  bool is_about_the_step = false;  // So it is asked for each process that has a step of its own.
};

struct KernelRule {
  std::string id;
  std::optional<Cause> (*check)(const KernelProfile&);
  Resources lowers;                  // The others' times stay, and bound the gain.
  bool is_about_the_grid = false;    // So it says nothing of the kernel's other launch shapes.
  bool is_about_the_launch = false;  // Rather than the code, whose faults often show in it.
  bool needs_addresses = false;
  bool needs_counters = false;
  const char* fix_in_triton = nullptr;  // Where a kernel has no threads or vector types to change.
  std::string_view fix_for_caller;      // Of a library's kernel. Without one, that gets no finding.
};

struct Registry {
  std::vector<ProgramRule> program_rules;
  std::vector<KernelRule> kernel_rules;
};

const Registry& registry();

std::string id_of(std::vector<Lead> (*check)(const Scope&));

// The ids of the rules that cannot fire without this view.
std::vector<std::string> ids_that_need(View view);

// Null unless the finding is about how one kernel runs, whatever the host does around it.
const KernelRule* kernel_rule(const std::string& id);

}  // namespace bwprobe::rules
