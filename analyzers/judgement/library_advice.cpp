#include "analyzers/judgement/library_advice.h"

#include "analyzers/rules/uncoalesced.h"
#include "capture/library_code.h"

namespace bwprobe {
namespace {

constexpr double kClearGain = 1.5;
// Without counters, what looks like a loss may be arithmetic, or copies that no patch sees.
constexpr double kClearGainIfDerived = 2.5;

// Such as a functor that Thrust calls.
bool is_in_the_users_code(const KernelProfile& kernel, const Finding& finding) {
  return std::ranges::any_of(kernel.instructions, [&](const InstructionStats& stats) {
    const Location& location = stats.instruction->location;
    return location == finding.location && location.has_line() && !is_library_source(location.file);
  });
}

// What autograd or another operator gives a kernel is not the caller's to change, and a copy is
// itself the way to change a layout.
bool is_given_by_framework(const KernelProfile& kernel) {
  const CallInOp* call = kernel.in_operator.call;
  return call != nullptr &&
         (call->is_backward || !kernel.launch_location() ||
          has_in_name(kernel.timeline->process->tensor_ops[call->op], {"copy_", "conv"}));
}

// A transform in two dimensions has a pass along each, and no layout suits both.
bool is_one_of_several_passes(const KernelProfile& kernel) {
  const Timeline& timeline = *kernel.timeline;
  const auto is_other_pass = [&](const KernelGroup& other) {
    return other.shape->name != kernel.shape().name &&
           timeline.location_of(other.first_call->site) ==
               timeline.location_of(kernel.group->first_call->site);
  };
  return kernel.library == "cuFFT" && std::ranges::any_of(timeline.kernels.groups, is_other_pass);
}

std::string_view way_to_be_contiguous(std::string_view library) {
  if (library == "PyTorch" || library == "torch.compile")
    return "; if it is used more than once, call .contiguous() on the view first";
  if (library == "CuPy") return "; if it is used more than once, call ascontiguousarray() first";
  if (library == "cuBLAS") return ", so that the increment is 1";
  return library == "cuFFT" ? ", so that the stride is 1" : "";
}

}  // namespace

bool adapt_to_library(const KernelProfile& kernel, const rules::KernelRule& rule,
                      rules::Cause& cause) {
  Finding& finding = cause.finding;
  if (kernel.library.empty() || is_in_the_users_code(kernel, finding)) return true;
  const double least = kernel.group->counters != nullptr ? kClearGain : kClearGainIfDerived;
  if (rule.fix_for_caller.empty() || cause.is_beyond_caller || is_given_by_framework(kernel) ||
      finding.gain->factor() < least || is_one_of_several_passes(kernel))
    return false;
  finding.fix = fmt::format(
      "{}{}.", rule.fix_for_caller,
      rule.fix_for_caller == rules::kStoreAdjacent ? way_to_be_contiguous(kernel.library) : "");
  finding.evidence.push_back(
      fmt::format("The kernel comes from {}, so change what it is given.", kernel.library));
  return true;
}

}  // namespace bwprobe
