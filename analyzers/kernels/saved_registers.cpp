#include "analyzers/kernels/saved_registers.h"

#include <map>

namespace bwprobe {
namespace {

// How often each ran. The addresses miss spills, and the stalls may miss whole functions.
std::map<std::uint64_t, double> local_loads(const KernelProfile& kernel) {
  std::map<std::uint64_t, double> loads;
  for (const InstructionStats& stats : kernel.instructions) {
    if (stats.is(Space::kLocal) && stats.is(Operation::kLoad))
      loads[stats.instruction->offset / kOpBytes] = stats.requests;
  }
  for (std::uint32_t op = 0; kernel.stalls && op < kernel.stalls->ops().size(); ++op) {
    if (kernel.stalls->ops()[op].kind == OpKind::kLocalLoad)
      loads.try_emplace(op, kernel.stalls->executions(op));
  }
  return loads;
}

// Only its like, and moving the stack's pointer, lie between it and the return.
bool restores_a_register(std::span<const Op> ops, std::uint64_t load) {
  constexpr std::size_t kLongestEpilogue = 256;
  for (std::size_t at = load + 1; at < std::min(ops.size(), load + kLongestEpilogue); ++at) {
    const Op& op = ops[at];
    if (op.kind == OpKind::kReturn) return true;
    if (op.kind != OpKind::kLocalLoad && op.kind != OpKind::kInteger) return false;
  }
  return false;
}

}  // namespace

bool mostly_restores_registers(const KernelProfile& kernel) {
  double all = 0;
  double restoring = 0;
  for (const auto& [op, executions] : local_loads(kernel)) {
    const bool is_users = !kernel.stalls || !kernel.stalls->is_deep_in_library(op);
    all += executions;
    restoring += is_users && restores_a_register(kernel.outline(), op) ? executions : 0;
  }
  return 2 * restoring > all;
}

}  // namespace bwprobe
