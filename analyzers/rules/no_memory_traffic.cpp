#include "analyzers/rules/wording.h"
#include "text/names.h"

namespace bwprobe::rules {
namespace {

// Working out an index and leaving takes a handful; a benchmark of arithmetic takes thousands.
constexpr double kInstructionsOfNoWork = 64;
constexpr double kFewestThreads = 1024;

// What the GPU needs just to start every block.
bool takes_no_longer_than_starting(const KernelProfile& kernel) {
  const double starting = kernel.rates.block_start_ns * kernel.threads() /
                          std::min<double>(static_cast<double>(kernel.shape().block.count()), 256);
  return kernel.time < 2 * starting + 5000;
}

// The sampled launch may be one with little to do, such as the corner of a wavefront.
bool may_work_in_other_launches(const KernelProfile& kernel) {
  if (kernel.group->launches == 1) return false;
  if (kernel.traffic->requested.read > 0) return true;
  return kernel.group->has_many_arguments &&
         std::ranges::count(kernel.outline(), OpKind::kLoad, &Op::kind) > 0;
}

bool does_nothing(const KernelProfile& kernel) {
  // Without a pointer, or a struct that may hold one, it was never meant to touch a buffer.
  if (!kernel.traffic || kernel.threads() < kFewestThreads ||
      takes_only_numbers(kernel.signature, Pointers::kRefused))
    return false;
  // A store by one thread, there to keep the kernel alive, is still no traffic.
  if (kernel.traffic->touched() > kernel.threads() / 256 || may_work_in_other_launches(kernel))
    return false;
  const std::optional<double> instructions = kernel.metric(Metric::kWarpInstructions);
  if (!instructions)
    return kernel.shape().shared_bytes == 0 && takes_no_longer_than_starting(kernel);
  // The counters do not see atomics, which show only in the time.
  if (kernel.group->addresses == nullptr && !takes_no_longer_than_starting(kernel)) return false;
  return *instructions <= kInstructionsOfNoWork * kernel.threads() / kWarpSize;
}

bool says_it_is_empty(const Figure& figure) {
  return says_launch_cost(figure) ||
         figure.mentions({"empty", "null", "noop", "no op", "baseline"});
}

std::vector<Lead> no_memory_traffic(const Program&, const Unclaimed& unclaimed) {
  const auto times_nothing = [](const Claim& claim) {
    const KernelProfile* kernel = claim.facts->main_kernel();
    return kernel != nullptr && does_nothing(*kernel);
  };
  std::vector<Lead> leads;
  for (const std::vector<const Claim*>& claims : claims_by_timer(unclaimed.claims, times_nothing)) {
    const KernelProfile& kernel = *claims[0]->facts->main_kernel();
    Lead lead{about_kernel(kernel, "no memory traffic"), {}, {&kernel}};
    lead.finding.severity = Severity::kError;
    const double bytes = kernel.traffic->touched();
    lead.finding.evidence = {fmt::format("{} But the kernel's {:.0f} threads read and write {}: "
                                         "that is the time it takes to start them.",
                                         quoted_figure(*claims[0]), kernel.threads(),
                                         bytes > 0 ? "only " + format_bytes(bytes) : "nothing"),
                             "The compiler removes loads whose results are never stored; a guard "
                             "that no thread passes looks the same."};
    lead.finding.fix =
        "store a result that depends on every load, if need be under a condition that is never "
        "true.";
    lead.finding.measurements = {{"requested_bytes", bytes}};
    for (const Claim* claim : claims) lead.corrections.push_back({claim, std::nullopt});
    if (std::ranges::all_of(claims, says_it_is_empty, &Claim::figure))
      doubt_for_label(lead, Severity::kNote);
    leads.push_back(lead);
  }
  return leads;
}

}  // namespace

const ProgramRule kNoMemoryTraffic{.id = "no-memory-traffic", .check = no_memory_traffic};

}  // namespace bwprobe::rules
