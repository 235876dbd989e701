#include "analyzers/rules/host_lines.h"
#include "analyzers/rules/launch_advice.h"

namespace bwprobe::rules {
namespace {

constexpr std::uint64_t kFewestLaunches = 100;
// What tracing adds to a launch is known only roughly, so a small gain could be all ours.
constexpr double kGainBeyondTracing = 1.5;
// A kernel that takes longer than so many launches is judged as a kernel.
constexpr double kLongestShortKernel = 3;
// So is one that needs more of the time from one launch to the next.
constexpr double kMostOfThePace = 0.5;

struct Launches {
  std::uint64_t count = 0;
  double running = 0;
  double after_fix = 0;
  double in_graph = 0;

  void add(const Launches& more) {
    count += more.count;
    running += more.running;
    after_fix += more.after_fix;
    in_graph += more.in_graph;
  }
};

// Launches that work on different data can become one. Those that repeat on the same data depend
// on each other, and a graph is what helps.
bool can_merge(const KernelProfile& kernel) {
  return !kernel.in_operator.work && kernel.library != "cuDNN" && kernel.traffic &&
         kernel.group->next_addresses != nullptr && !kernel.traffic->repeats_addresses;
}

bool is_short(const KernelProfile& kernel) {
  return kernel.time <= kLongestShortKernel * kernel.ceilings.launch_ns();
}

std::map<const KernelProfile*, Launches> launches_in(const HotRegion& region) {
  std::map<const KernelProfile*, Launches> found;
  for (const Work* work : region.work) {
    if (work->call->kind != CallKind::kLaunch || work->kernel_count == 0) continue;
    const KernelProfile& kernel = region.index->profile_of(work->first_kernel);
    const double running = gpu_time_of(*work);
    const double moving = kernel.traffic ? kernel.traffic->useful.total() / kernel.ceiling : 0;
    // In a graph too, each kernel waits for the one before it, and so keeps its ramp.
    const double in_graph = std::max(running, kernel.ceilings.empty_kernel_ns());
    const bool merges = is_short(kernel) && can_merge(kernel);
    found[&kernel].add(
        {1, running,
         merges ? std::min(std::max(moving, kernel.arithmetic_floor()), in_graph) : in_graph,
         in_graph});
  }
  // Launching a kernel that does nothing is a way to measure launches.
  std::erase_if(found, [](const auto& entry) {
    return entry.first->traffic && entry.first->traffic->touched() == 0 &&
           entry.first->library.empty();
  });
  // Kernels that take turns may depend on each other, so the fix for them is a graph. A framework's
  // compiler fuses them too.
  if (!runs_python(*region.timeline().process)) {
    std::uint64_t count = 0;
    for (const auto& [kernel, launches] : found) count += launches.count;
    for (auto& [kernel, launches] : found) {
      if (2 * launches.count <= count) launches.after_fix = launches.in_graph;
    }
  }
  return found;
}

std::string fix_for_launches(const Program& program, const HotRegion& region,
                             const KernelProfile& commonest, bool has_most_launches) {
  const std::string in_framework = fix_in_framework(program, region);
  if (is_short(commonest) && can_merge(commonest) && has_most_launches &&
      (commonest.library.empty() || in_framework.empty()))
    return fmt::format("cover all the data with one launch of {}, with a larger grid.",
                       commonest.name);
  return in_framework.empty()
             ? "fuse the kernels; or capture a few rounds of the loop in a CUDA graph, and replay "
               "that for all of them, with any round's number in GPU memory."
             : in_framework;
}

std::vector<Lead> launch_bound(const Program& program, const Unclaimed& unclaimed) {
  if (program.step && 2 * unclaimed.avoided_work.size() > program.step->work.size()) return {};
  const bool says_it_times_launches = std::ranges::any_of(program.claims, [](const Claim* claim) {
    return claim->figure.mentions({"launch overhead", "launch latency"});
  });
  std::vector<Lead> leads;
  for (const HotRegion& region : program.regions) {
    const std::map<const KernelProfile*, Launches> by_kernel = launches_in(region);
    Launches all;
    for (const auto& [kernel, launches] : by_kernel) all.add(launches);
    if (all.count < kFewestLaunches) continue;
    const auto count = static_cast<double>(all.count);
    const HostAccount& account = region.account;
    // Between longer kernels, waits are a fault of their own.
    const bool counts_waits =
        all.running < kLongestShortKernel * region.ceilings().launch_ns() * count;
    const HostAccount::Mechanisms queueing = {Mechanism::kDispatching, Mechanism::kBetweenKernels};
    const double idle = account.recurring(queueing) +
                        (counts_waits ? account.recurring({Mechanism::kDraining}) : 0);
    const double saved = time_saved_by_framework(
        program, region, idle + std::min(all.running - all.after_fix, account.kernel_time));
    const bool mostly_waits = idle > 2 * account.recurring(queueing);
    const std::vector<const HostRow*> rows = mostly_waits
                                                 ? account.recurring_rows({Mechanism::kDraining})
                                                 : account.recurring_rows(queueing);
    if (account.time < kGainBeyondTracing * (account.time - saved)) continue;

    const auto& [commonest, most] = *std::ranges::max_element(
        by_kernel, {}, [](const auto& entry) { return entry.second.count; });
    const double pace = (all.running + idle) / count;
    Lead lead{with_kernel(
        about_region(region, "too many small launches", *commonest->group->last_work->call,
                     {account.time, std::max(account.time - saved, 1.0)}),
        commonest)};
    const std::optional<Location> forward = line_behind_backward(program, region);
    if (2 * idle > saved && !rows.empty())
      lead.finding.location = forward ? forward : rows[0]->location;
    for (const auto& [kernel, launches] : by_kernel) {
      if (is_short(*kernel) &&
          launches.after_fix <= kMostOfThePace * pace * static_cast<double>(launches.count))
        lead.explains.push_back(kernel);
    }
    if (lead.explains.empty() && idle < all.running) continue;
    lead.finding.evidence = {fmt::format(
        "{} {}launches run for {} each and come {} apart, so launching them sets the pace.",
        all.count, region.is_timed ? "timed " : "", format_time(all.running / count),
        format_time(pace))};
    if (2 * idle > saved && rows.size() > 1 && !forward && lead.finding.location &&
        lead.finding.location->has_line())
      lead.finding.evidence.push_back(fmt::format("This line has {} of the time between them.",
                                                  format_percent(rows[0]->recurring / idle)));
    lead.finding.fix = fix_for_launches(program, region, *commonest, 2 * most.count > all.count);
    // One launch's range would pass for the loop's.
    if (region.work.front()->range != region.work.back()->range) lead.finding.range.clear();
    if (mostly_waits) {
      lead.finding.fix =
          "first, wait only where the host needs a result, and keep the other values on the GPU. "
          "Then " +
          lead.finding.fix;
    }
    lead.finding.measurements = {{"launches", count},
                                 {"kernel_seconds", all.running / count / 1e9}};
    if (has_sizes_from_data(program, region))
      doubt(lead, Severity::kNote,
            "Some of its sizes depend on the data, as with sparse tensors, masks or unique(), and "
            "a graph cannot hold those operators.");
    if (says_it_times_launches) doubt_for_label(lead, Severity::kNote);
    leads.push_back(lead);
  }
  return leads;
}

}  // namespace

const ProgramRule kLaunchBound{.id = "launch-bound", .check = launch_bound};

}  // namespace bwprobe::rules
