#include "analyzers/rules/wording.h"

namespace bwprobe::rules {
namespace {

// The compiler's sequence for 32 bits, and how much of it goes to the special function unit. One
// for 64 bits takes this path too, after a test, while both numbers are small.
constexpr double kInstructionsInDivision = 24;
constexpr double kSpecialFunctionsInDivision = 3;
constexpr double kShareWorthNaming = 0.2;

std::optional<Cause> integer_division(const KernelProfile& kernel) {
  const double in_code = kernel.count_in_code(CodeKind::kIntegerDivision);
  const double instructions = kernel.metric(Metric::kWarpInstructions).value_or(0);
  if (in_code == 0 || instructions == 0 || !kArithmetic.has(kernel.costs.limit()))
    return std::nullopt;
  // Without counted lines, the code says which share of the special functions is for dividing.
  const double divisions = !kernel.counted_lines.empty()
                               ? in_code
                               : kernel.metric(Metric::kSpecialFunctionInstructions).value_or(0) *
                                     in_code /
                                     std::max(kernel.count_in_code(CodeKind::kSpecialFunction),
                                              kSpecialFunctionsInDivision * in_code);
  const double share = std::min(divisions * kInstructionsInDivision / instructions, 1.0);
  if (share < kShareWorthNaming) return std::nullopt;

  Finding finding = about_kernel(kernel, "integer division");
  finding.location = kernel.location_in_code(CodeKind::kIntegerDivision);
  const double per_thread = divisions * kWarpSize / kernel.threads();
  finding.evidence = {fmt::format(
      "The GPU has no instruction to divide integers. Each thread does about {} divisions or "
      "remainders by values that are known only at run time, and they are {} of its instructions.",
      format_number(per_thread), format_percent(share))};
  finding.fix =
      "divide once for several elements, or take the indices from a 2D or 3D grid; or make the "
      "divisor a constant, or multiply by its reciprocal.";
  finding.measurements = {{"divisions_per_thread", per_thread}};
  return Cause{
      .finding = finding,
      .relief = {.share_of_launch = 1 - share},
      .symptom = fmt::format("{} of its instructions divide integers", format_percent(share)),
      .gain_to_warn = kClearlyWorthwhile};
}

}  // namespace

const KernelRule kIntegerDivision{
    .id = "integer-division",
    .check = integer_division,
    .lowers =
        kBookkeeping | Resources{Resource::kSpecialFunction, Resource::kFloat, Resource::kConstant},
    .needs = {View::kAddresses, View::kCounters},
    .fix_in_triton =
        "make the divisor a tl.constexpr, or take the indices from a second axis of the grid."};

}  // namespace bwprobe::rules
