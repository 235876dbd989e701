#include "analyzers/summary/program_account.h"

#include "analyzers/scope/scope.h"

namespace bwprobe {
namespace {

// With more of the kernel time unknown, a clean account would say too little.
constexpr double kMostUnknownShare = 0.5;

double kernel_time_of(const Diagnosis& diagnosis) {
  double time = 0;
  for (const KernelRow& kernel : diagnosis.kernels) time += kernel.total_time;
  return std::max(time, 1.0);
}

}  // namespace

std::vector<ProgramCost> program_account(const Diagnosis& diagnosis) {
  using Line = std::pair<std::string_view, std::uint32_t>;
  const auto line_of = [](const std::optional<Location>& at) {
    return at ? Line(at->file, at->line) : Line();
  };
  std::map<std::tuple<std::string_view, Mechanism, Line, Line>, std::size_t> index_of;
  std::vector<ProgramCost> costs;
  for (const KernelRow& kernel : diagnosis.kernels) {
    for (const AccountRow& row : kernel.account.rows) {
      const auto [entry, is_new] = index_of.try_emplace(
          {kernel.full_name, row.mechanism, line_of(row.location), line_of(row.caller)},
          costs.size());
      ProgramCost& cost =
          is_new ? costs.emplace_back(ProgramCost{&kernel, row, 0}) : costs[entry->second];
      cost.row.time += is_new ? 0 : row.time;
    }
  }
  for (const AccountRow& row : diagnosis.elapsed.rows) costs.push_back({nullptr, row, 0});
  const double time =
      kernel_time_of(diagnosis) + diagnosis.elapsed.time - diagnosis.elapsed.kernel_time;
  for (ProgramCost& cost : costs) cost.share = cost.row.time / time;
  std::ranges::stable_sort(costs, std::greater(), &ProgramCost::share);
  return costs;
}

Standing standing_of(const Diagnosis& diagnosis) {
  if (std::ranges::any_of(diagnosis.findings, [](const Finding& finding) {
        return trips_gate(finding, Severity::kWarning);
      }))
    return Standing::kFindings;
  double unknown = 0;
  double open = 0;
  for (const KernelRow& kernel : diagnosis.kernels) {
    unknown +=
        kernel.account.basis == Basis::kTimeline ? kernel.account.time_of(Mechanism::kUnknown) : 0;
    open += kernel.open_share * kernel.total_time;
  }
  const double kernel_time = kernel_time_of(diagnosis);
  if (!diagnosis.why_unchecked.empty() || diagnosis.recording.failed() ||
      unknown > kMostUnknownShare * kernel_time)
    return Standing::kIncomplete;
  const ElapsedAccount& elapsed = diagnosis.elapsed;
  const double copying = time_in(elapsed.rows, Mechanism::kCopyOnGpu);
  // Without kernels, copying is what the program is for, and outside its timer it flushes a cache.
  const bool mostly_copies = elapsed.kernel_time > 0 && 2 * copying > elapsed.time &&
                             diagnosis.step && diagnosis.step->untimed_calls == 0;
  const auto may_gain = [](const Finding& note) {
    return !note.is_in_kernel && (!note.gain || note.gain->factor() >= kWorthwhile);
  };
  return kernel_time >= kWorthwhile * (kernel_time - open) ||
                 elapsed.idle_share() >= kIdleShareThatMatters || mostly_copies ||
                 diagnosis.has_untraced_timer ||
                 std::ranges::any_of(diagnosis.findings, may_gain) ||
                 !std::ranges::all_of(diagnosis.numbers, &CheckedNumber::is_correct)
             ? Standing::kOpen
             : Standing::kClean;
}

}  // namespace bwprobe
