#include "analyzers/summary/source_view.h"

#include <array>

#include "analyzers/rules/registry.h"
#include "capture/library_code.h"

namespace bwprobe {
namespace {

// No counter says which line keeps a unit busy, so each line's share of the unit's work stands in.
enum class Measure : std::uint8_t {
  kNothing,
  kSectors,
  kHostSectors,
  kWavefronts,
  kAtomics,
  kInstructions,  // From here on they are counted in all warps, and not sampled.
  kConstantLoads,
  kTextureFetches,
};

const char* name_of(Measure measure) {
  constexpr std::array kNames = {
      "",        "sectors",      "sectors in host memory", "L1 wavefronts",
      "atomics", "instructions", "indexed constant loads", "texture fetches"};
  return kNames.at(static_cast<std::size_t>(measure));
}

Measure measure_for(const KernelProfile& kernel, const Finding* cause) {
  const Resource limit = kernel.costs.limit();
  if (kArithmetic.has(limit)) return Measure::kInstructions;
  if (limit == Resource::kDram || limit == Resource::kL2) return Measure::kSectors;
  if (limit == Resource::kPcie) return Measure::kHostSectors;
  // Atomics that queue at one address keep no unit busy.
  const rules::KernelRule* rule = cause == nullptr ? nullptr : rules::kernel_rule(cause->id);
  const bool waits_for_atomics =
      limit == Resource::kLatency && rule != nullptr && rule->check == rules::atomic_contention;
  if (limit == Resource::kAtomics || waits_for_atomics) return Measure::kAtomics;
  if (limit == Resource::kBlockStarts) return Measure::kNothing;
  if (limit != Resource::kConstant && limit != Resource::kTexture) return Measure::kWavefronts;
  // Otherwise it is not known how often each of them ran.
  if (kernel.group->lines == nullptr) return Measure::kNothing;
  return limit == Resource::kConstant ? Measure::kConstantLoads : Measure::kTextureFetches;
}

double work_of(const InstructionStats& stats, Measure measure) {
  constexpr double kSectorsPerWavefront = 4;
  switch (measure) {
    case Measure::kSectors:
      return stats.global.sectors;
    case Measure::kHostSectors:
      return stats.allocation != nullptr && stats.allocation->on_host ? stats.global.sectors : 0;
    case Measure::kWavefronts:
      return std::max(stats.requests,
                      stats.global.sectors / kSectorsPerWavefront + stats.shared.wavefronts);
    case Measure::kAtomics:
      return stats.is(Operation::kAtomic) ? stats.lanes : 0;
    default:
      return 0;
  }
}

class Lines {
 public:
  struct Line {
    LineCost cost;
    double work = 0;
  };

  Line& at(const Location& location) {
    // Routines without lines, such as for pow, follow the kernel's code and get its last line.
    if (!location.has_line() || is_library_source(location.file) || location.text == "}")
      return elsewhere_;
    return own_.try_emplace({location.file, location.line}, Line{{location}}).first->second;
  }

  [[nodiscard]] SourceView finish(Measure measure, std::optional<double> share_seen) const {
    if (own_.empty()) return {};
    double total = elsewhere_.work;
    for (const auto& [place, line] : own_) total += line.work;
    SourceView view{.measure = total > 0 ? name_of(measure) : ""};
    view.share_of_bytes_seen = share_seen;
    const auto add = [&](const Line& line) {
      view.lines.push_back(line.cost);
      if (total > 0) view.lines.back().share_of_limit = line.work / total;
    };
    for (const auto& [place, line] : own_) add(line);
    if (elsewhere_.work > 0 || elsewhere_.cost.bytes > 0 || elsewhere_.cost.instructions)
      add(elsewhere_);
    return view;
  }

 private:
  std::map<std::pair<std::string, std::uint32_t>, Line> own_;
  Line elsewhere_;
};

// Empty unless the sampled warps missed most of the bytes, as where a few blocks do all the work.
std::optional<double> share_seen_if_small(const KernelProfile& kernel) {
  constexpr double kMost = 0.5;
  if (!kernel.traffic || kernel.instructions.empty()) return std::nullopt;
  double seen = 0;
  // An atomic's bytes are both read and written.
  for (const InstructionStats& stats : kernel.instructions)
    seen += stats.global.bytes * (stats.is(Operation::kAtomic) ? 2 : 1);
  const double useful = kernel.traffic->useful.total();
  return seen < kMost * useful ? std::optional(seen / useful) : std::nullopt;
}

}  // namespace

SourceView source_view_of(const KernelProfile& kernel, const Finding* cause) {
  const std::optional<double> share_seen = share_seen_if_small(kernel);
  Measure measure = kernel.traffic ? measure_for(kernel, cause) : Measure::kNothing;
  if (share_seen && measure < Measure::kInstructions) measure = Measure::kNothing;
  Lines lines;
  for (const InstructionStats& stats : kernel.instructions) {
    auto& [cost, work] = lines.at(stats.instruction->location);
    cost.bytes += stats.global.bytes;
    cost.sectors += stats.global.sectors;
    cost.wasted_sectors += stats.global.wasted_sectors;
    cost.bank_conflicts += stats.shared.conflicts;
    work += work_of(stats, measure);
  }
  if (kernel.group->lines == nullptr) return lines.finish(measure, share_seen);
  for (const LineCount& count : kernel.group->lines->lines) {
    auto& [cost, work] = lines.at(count.location);
    const auto instructions = static_cast<double>(count.instructions);
    cost.instructions = cost.instructions.value_or(0) + instructions;
    work += measure == Measure::kInstructions ? instructions : 0;
  }
  for (const CodeSite& site : kernel.code()) {
    if ((measure == Measure::kConstantLoads && site.kind == CodeKind::kIndexedConstant) ||
        (measure == Measure::kTextureFetches && site.kind == CodeKind::kUnseenAccess))
      lines.at(site.location).work += static_cast<double>(site.count);
  }
  return lines.finish(measure, share_seen);
}

}  // namespace bwprobe
