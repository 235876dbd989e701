#include "analyzers/judgement/library_advice.h"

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

std::string_view way_to_be_contiguous(std::string_view library) {
  if (library == "PyTorch" || library == "torch.compile")
    return "; if it is used more than once, call .contiguous() on the view first";
  if (library == "CuPy") return "; if it is used more than once, call ascontiguousarray() first";
  if (library == "cuBLAS") return ", so that the increment is 1";
  return library == "cuFFT" ? ", so that the stride is 1" : "";
}

std::optional<std::string> fix_for_caller(const KernelProfile& kernel, std::string_view id) {
  if (id == "uncoalesced-scattered")
    return "sort the indices, or reorder the data, so that neighbouring indices are close.";
  if (id.starts_with("uncoalesced-")) {
    return fmt::format("store the data so that the elements it works through are adjacent{}.",
                       way_to_be_contiguous(kernel.library));
  }
  if (id == "misaligned-access")
    return "let the array, slice or row begin at a multiple of 128 bytes; pad the rows if need be.";
  if (id == "atomic-contention")
    return "many updates go to one element: sort by index and reduce each run, or use a reduction.";
  return std::nullopt;
}

}  // namespace

bool adapt_to_library(const KernelProfile& kernel, rules::Cause& cause) {
  Finding& finding = cause.finding;
  if (kernel.library.empty() || is_in_the_users_code(kernel, finding)) return true;
  const std::optional<std::string> fix = fix_for_caller(kernel, finding.id);
  const double least = kernel.group->counters != nullptr ? kClearGain : kClearGainIfDerived;
  if (!fix || finding.gain->factor() < least) return false;
  finding.fix = *fix;
  finding.evidence.push_back(
      fmt::format("The kernel comes from {}, so change what it is given.", kernel.library));
  return true;
}

}  // namespace bwprobe
