#include "analyzers/compare/counts.h"

#include "analyzers/rules/rule.h"
#include "analyzers/text/operations.h"

namespace bwprobe {
namespace {

// Sampled warps that share out their work as they go do a little more or less in each run.
constexpr double kSameCount = 1.03;
constexpr double kManyMoreSectors = 1.5;
constexpr double kLeastBytes = 1 << 20;

bool differ(double a, double b) { return std::max(a, b) > kSameCount * std::min(a, b); }
bool grew(double before, double after) { return after > kWorthwhile * before; }

bool differ(const KernelCounts& before, const KernelCounts& after) {
  const auto per_request = [](const KernelCounts& counts) {
    return counts.global_sectors / std::max(counts.global_requests, 1.0);
  };
  const auto per_byte = [](const KernelCounts& counts) {
    return counts.global_sectors / std::max(counts.requested_bytes, 1.0);
  };
  return differ(before.requested_bytes, after.requested_bytes) ||
         differ(per_byte(before), per_byte(after)) ||
         differ(per_request(before), per_request(after)) ||
         differ(before.shared_wavefronts, after.shared_wavefronts) ||
         differ(before.local_requests, after.local_requests) ||
         differ(before.active_lanes, after.active_lanes);
}

bool differ(std::optional<double> a, std::optional<double> b) { return a && b && differ(*a, *b); }

Finding regression(const char* id, const char* fault, const KernelRow& row) {
  return {.id = id,
          .severity =
              row.share_of_kernel_time >= kShareThatMatters ? Severity::kWarning : Severity::kNote,
          .title = fmt::format("{} in {}", fault, name_with_operation(row.name, row.operation)),
          .kernel = row.name,
          .operation = row.operation,
          .range = row.range,
          .location = row.location};
}

std::optional<Finding> more_sectors(const KernelRow& before, const KernelRow& after) {
  if (!before.sectors_per_request || !after.sectors_per_request || !before.counts || !after.counts)
    return std::nullopt;
  const auto per_useful_byte = [](const KernelRow& row) {
    return row.counts->global_sectors / std::max(row.useful_bytes.value_or(0), 1.0);
  };
  // Wider loads take more sectors too, and use them all.
  if (!grew(*before.sectors_per_request, *after.sectors_per_request) ||
      !grew(per_useful_byte(before), per_useful_byte(after)))
    return std::nullopt;
  Finding finding = regression(kMoreSectors, "more sectors per request", after);
  finding.evidence = {fmt::format(
      "A warp's request now touches {} sectors, not {}, and uses less "
      "of each.",
      format_number(*after.sectors_per_request), format_number(*before.sectors_per_request))};
  // A misaligned start costs a quarter more sectors, which L2 all but hides.
  if (per_useful_byte(after) < kManyMoreSectors * per_useful_byte(before))
    finding.severity = Severity::kNote;
  finding.picture = after.picture;
  finding.fix = "keep neighbouring threads on neighbouring, aligned addresses.";
  finding.measurements = {{"sectors_per_request", *after.sectors_per_request},
                          {"before_sectors_per_request", *before.sectors_per_request}};
  return finding;
}

// Fewer launches may each move more, and a loop that runs for a set time may go round more often.
bool moves_more(double before, std::uint64_t old_launches, double after,
                std::uint64_t new_launches) {
  return after - before >= kLeastBytes && grew(before, after) &&
         grew(before * static_cast<double>(std::max<std::uint64_t>(new_launches, 1)),
              after * static_cast<double>(std::max<std::uint64_t>(old_launches, 1)));
}

Finding with_bytes(Finding finding, const char* subject, double before, double after) {
  finding.evidence = {
      fmt::format("{} {}, not {}.", subject, format_bytes(after), format_bytes(before))};
  finding.fix =
      "if the problem is no larger, look for an added array, copy or pass, or a wider type.";
  finding.measurements = {{"moved_bytes", after}, {"before_moved_bytes", before}};
  return finding;
}

}  // namespace

bool has_other_counts(const KernelChange& change) {
  const KernelRow& before = *change.before;
  const KernelRow& after = *change.after;
  const auto crosses_pcie = [](const KernelRow& row) {
    return row.limit == names_of(Resource::kPcie).id;
  };
  const bool has_other_accesses = before.counts && after.counts
                                      ? differ(*before.counts, *after.counts)
                                      : differ(before.load_efficiency, after.load_efficiency) ||
                                            differ(before.store_efficiency, after.store_efficiency);
  return (!before.limit.empty() && !after.limit.empty() &&
          crosses_pcie(before) != crosses_pcie(after)) ||
         has_other_accesses || differ(before.warp_instructions, after.warp_instructions) ||
         std::tie(before.grid, before.block, before.registers, before.shared_bytes) !=
             std::tie(after.grid, after.block, after.registers, after.shared_bytes);
}

std::optional<Finding> count_regression(const KernelChange& change) {
  const KernelRow& before = *change.before;
  const KernelRow& after = *change.after;
  if (std::optional<Finding> finding = more_sectors(before, after)) return finding;
  if (!before.useful_bytes || !after.useful_bytes || before.is_derived != after.is_derived)
    return std::nullopt;
  const auto total = [](const KernelRow& row) {
    return *row.useful_bytes * static_cast<double>(row.launches);
  };
  if (!moves_more(total(before), before.launches, total(after), after.launches))
    return std::nullopt;
  return with_bytes(regression(kMoreBytes, "more bytes moved", after), "Each launch now moves",
                    *before.useful_bytes, *after.useful_bytes);
}

std::optional<Finding> count_regression(const WorkCounts& before, const WorkCounts& after,
                                        double allowed_bytes) {
  const auto old_bytes = static_cast<double>(before.copied_bytes);
  const auto new_bytes = static_cast<double>(after.copied_bytes);
  if (!moves_more(old_bytes + allowed_bytes, before.launches, new_bytes, after.launches))
    return std::nullopt;
  return with_bytes({.id = kMoreBytes, .title = "more bytes copied between the host and the GPU"},
                    "The program now copies", old_bytes, new_bytes);
}

}  // namespace bwprobe
