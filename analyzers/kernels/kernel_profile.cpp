#include "analyzers/kernels/kernel_profile.h"

#include "analyzers/kernels/launch_account.h"
#include "analyzers/text/operations.h"
#include "capture/library_code.h"
#include "text/names.h"

namespace bwprobe {
namespace {

Location entry_of(const KernelGroup& group) {
  if (group.addresses != nullptr) return group.addresses->entry;
  return group.stalls == nullptr || group.stalls->places.empty() ? Location{}
                                                                 : group.stalls->places[0].location;
}

// A graph is launched in one place, and its kernels came from others.
std::uint32_t site_of(const Timeline& timeline, const KernelGroup& group) {
  return (group.stand_in == kNoIndex ? group : timeline.kernels.groups[group.stand_in]).site;
}

std::string library_of(const Timeline& timeline, const KernelGroup& group) {
  const Location entry = entry_of(group);
  if (is_users(entry)) return {};
  const std::uint32_t site = site_of(timeline, group);
  if (site != kNoIndex && !timeline.process->sites[site].library.empty())
    return timeline.process->sites[site].library;
  return std::string(kernel_library_of(entry.file));
}

// Of loads that are awaited together, the slowest is likely to have many sectors, and new ones.
std::map<std::uint32_t, double> likely_delays(const std::vector<ArrayTraffic>& arrays) {
  constexpr double kCachedOverNew = 0.1;
  std::map<std::uint32_t, double> delays;
  for (const ArrayTraffic& array : arrays) {
    for (const InstructionStats* access : array.accesses)
      delays[static_cast<std::uint32_t>(access->instruction->offset / kOpBytes)] =
          access->global.sectors / access->requests *
          (kCachedOverNew + array.distinct / array.requested);
  }
  return delays;
}

Location line_of(const CodePlace* place) {
  return place == nullptr
             ? Location{}
             : Location{place->location.file, place->location.line, "", place->location.text};
}

}  // namespace

KernelProfile::KernelProfile(const Timeline& of, const KernelGroup& launches,
                             const KernelOperator& called_in)
    : timeline(&of),
      group(&launches),
      device(&of.device_of(launches)),
      ceilings(of.ceilings(*device)),
      rates(ceilings.rates()),
      occupancy(*launches.shape, *device),
      signature(demangle(launches.shape->name)),
      name(shorten(signature)),
      library(library_of(of, launches)),
      in_operator(called_in),
      time(static_cast<double>(launches.time)),
      has_own_time(!launches.shares_gpu && !launches.always_faults),
      is_debug_build(of.debug_functions.contains(launches.shape->name)) {
  if (group->addresses != nullptr) {
    instructions = instruction_stats(*group->addresses);
    patterns = access_patterns(*group->addresses, instructions, signature);
    arrays = traffic_by_array(instructions);
  }
  if (!device->name.empty()) traffic = traffic_of(*group, instructions, *device);
  if (traffic) {
    find_limits();
    count_lines();
    in_flight = in_flight_of(*this);
  }
  account = account_for_launch(*this);
}

void KernelProfile::find_limits() {
  // The counters saw it run alone, with its pages in place.
  if (!has_own_time)
    time = std::min(time, std::max(metric(Metric::kDurationNs).value_or(time), 1.0));
  has_own_time = has_own_time || metric(Metric::kDurationNs).has_value();
  // Failing that, by itself it takes at least as long as it had the GPU to itself.
  if (!has_own_time) time = std::max(time * group->alone_share, 1.0);
  if (const std::uint64_t declared = timeline->ranges[group->range].declared_bytes; declared > 0) {
    const double share = traffic->useful.write_share();
    traffic->useful = {static_cast<double>(declared) * (1 - share),
                       static_cast<double>(declared) * share};
  }
  const double write_share = traffic->useful.write_share();
  ceiling = ceilings.dram(write_share);
  // What the kernel before it left in L2 shows only in its speed.
  const bool outruns_dram = has_own_time && traffic->useful.total() > ceiling * time &&
                            traffic->working_set <= ceilings.cached_bytes();
  has_ceiling_of_l2 = runs_from_cache() || outruns_dram;
  if (has_ceiling_of_l2)
    ceiling = std::max(ceiling, ceilings.warm(write_share, traffic->working_set));
  if (group->sm_count > 0) ceiling = std::min(ceiling, rates.sm_bandwidth * device->sm_count);
  memory_floor = traffic->useful.total() / ceiling + ceilings.ramp_ns();
  costs = CostModel(*this);
}

void KernelProfile::count_lines() {
  if (group->lines != nullptr)
    std::tie(counted_lines, counted_code) = std::tie(group->lines->lines, group->lines->code);
  // In captures of 0.2, routines without lines, such as for pow, have the kernel's last line.
  for (LineCount& line : counted_lines) {
    if (line.location.text == "}") line.location = {};
  }
  if (group->stalls == nullptr || group->stalls->counts.empty()) return;
  stalls.emplace(*group->stalls, metric(Metric::kWarpInstructions).value_or(0),
                 likely_delays(arrays));
  std::map<const CodePlace*, double> by_place;
  for (std::uint32_t op = 0; op < stalls->ops().size(); ++op) {
    for (const auto& [place, callee, share] : stalls->origins(op)) {
      const double count = share * stalls->executions(op);
      by_place[place] += count;
      if (const CodeKind note = stalls->ops()[op].note; note != CodeKind{})
        counted_code.push_back({note, static_cast<std::uint64_t>(count), line_of(place)});
    }
  }
  for (const auto& [place, count] : by_place)
    counted_lines.push_back({line_of(place), static_cast<std::uint64_t>(count)});
}

// Numba's kernels have lines in Python too, but C++'s linkage.
bool KernelProfile::is_triton() const {
  return is_python(entry_of(*group)) && signature == shape().name;
}

std::string KernelProfile::operation() const {
  return in_operator.work ? in_operator.work->example.name()
                          : operation_name(signature, !library.empty());
}

double KernelProfile::threads() const {
  return static_cast<double>(shape().grid.count()) * static_cast<double>(shape().block.count());
}

std::optional<double> KernelProfile::metric(Metric which) const {
  return group->counters == nullptr ? std::nullopt : group->counters->get(which);
}

std::optional<double> KernelProfile::share(Metric which) const {
  const std::optional<double> percent = metric(which);
  return percent ? std::optional(*percent / 100) : std::nullopt;
}

std::optional<double> KernelProfile::efficiency(Operation operation) const {
  const auto measured = share(operation == Operation::kLoad ? Metric::kLoadEfficiencyPercent
                                                            : Metric::kStoreEfficiencyPercent);
  // The counter reads 0 when there are no such instructions, and counts a shared word for each
  // lane.
  if (measured) return *measured > 0 ? std::optional(std::min(*measured, 1.0)) : std::nullopt;
  GlobalCost sum;
  for (const InstructionStats& stats : instructions) {
    if (stats.is(operation)) sum.add(stats.global);
  }
  return sum.sectors > 0 ? std::optional(sum.bytes / kSectorBytes / sum.sectors) : std::nullopt;
}

std::optional<Location> KernelProfile::location() const {
  const Location entry = entry_of(*group);
  return is_users(entry) ? entry : launch_location();
}

std::optional<Location> KernelProfile::line_or_whole(const Location& line) const {
  return is_users(line) ? line : location();
}

std::optional<Location> KernelProfile::launch_location() const {
  std::optional<Location> launch = timeline->location_of(site_of(*timeline, *group));
  if (launch && launch->has_line()) return launch;
  if (group->addresses != nullptr) {
    const AddressSample* outside =
        group->stand_in == kNoIndex ? nullptr : timeline->kernels.groups[group->stand_in].addresses;
    const Location& caller = (outside != nullptr ? outside : group->addresses)->caller;
    if (is_users(caller)) return caller;
  }
  const Location entry = entry_of(*group);
  return is_users(entry) ? entry : launch;
}

const std::vector<Op>& KernelProfile::outline() const {
  static const std::vector<Op> none;
  return stalls ? stalls->ops() : group->addresses != nullptr ? group->addresses->outline : none;
}

std::span<const CodeSite> KernelProfile::code() const {
  if (!counted_lines.empty()) return counted_code;
  return group->addresses != nullptr ? group->addresses->code : std::span<const CodeSite>();
}

double KernelProfile::count_in_code(CodeKind kind) const {
  double count = 0;
  for (const CodeSite& site : code())
    count += site.kind == kind ? static_cast<double>(site.count) : 0;
  return count;
}

std::optional<Location> KernelProfile::location_in_code(CodeKind kind) const {
  std::map<std::pair<std::string_view, std::uint32_t>, std::uint64_t> by_line;
  const Location* busiest = nullptr;
  std::uint64_t most = 0;
  for (const CodeSite& site : code()) {
    if (site.kind != kind || !is_users(site.location)) continue;
    const std::uint64_t count = by_line[{site.location.file, site.location.line}] += site.count;
    if (count > most) std::tie(busiest, most) = std::pair(&site.location, count);
  }
  return busiest != nullptr ? *busiest : location();
}

double KernelProfile::memory_floor_with_same_threads() const {
  if (!traffic) return 0;
  const double reachable = ceilings.share_with_thread_bytes(traffic->useful.total() / threads());
  // Every store leaves its SM, and a small grid has few SMs.
  const double through_sms = (traffic->useful.read + traffic->requested.written) /
                             (occupancy.busy_sms * rates.sm_bandwidth);
  return std::min(
      std::max((memory_floor - ceilings.ramp_ns()) / reachable, through_sms) + ceilings.ramp_ns(),
      time);
}

double KernelProfile::time_in_page_faults() const {
  const double own = has_own_time || !group->always_faults ? time : memory_floor;
  return std::max(static_cast<double>(group->faulted_total) -
                      static_cast<double>(group->faulted_launches) * own,
                  0.0);
}

bool KernelProfile::runs_from_cache() const {
  return traffic && traffic->repeats_addresses && !group->is_flushed &&
         traffic->working_set <= ceilings.cached_bytes();
}

}  // namespace bwprobe
