#include "analyzers/rules/wording.h"

namespace bwprobe::rules {
namespace {

std::vector<Lead> managed_memory_faults(const Program& program, const Unclaimed&) {
  std::vector<Lead> leads;
  for (const HotRegion& region : program.regions) {
    const Timeline& timeline = region.timeline();
    std::map<const KernelProfile*, double> stalls;
    std::vector<Interval> faulting;
    for (const Work* work : region.work) {
      for (std::uint32_t i = work->first_kernel; i < work->first_kernel + work->kernel_count; ++i) {
        const KernelRun& run = timeline.process->kernels[i];
        const Time moving = timeline.migrations.overlap(run.start, run.end());
        if (moving == 0) continue;
        // A replayed launch finds its pages on the GPU, and so shows the kernel's own time.
        const KernelProfile& kernel = region.index->profile_of(i);
        const double own =
            std::min(kernel.time, kernel.metric(Metric::kDurationNs)
                                      .value_or(static_cast<double>(run.duration - moving)));
        stalls[&kernel] += std::max(static_cast<double>(run.duration) - own, 0.0);
        faulting.push_back({run.start, run.end()});
      }
    }
    // Outside a timer, the data's first trip to the GPU is set-up, if other work follows it.
    const bool is_set_up = !region.is_timed && faulting.size() < region.fewest_repeats() &&
                           (region.is_beside_timers ||
                            region.work.size() >= faulting.size() + region.fewest_repeats());
    if (faulting.empty() || is_set_up) continue;

    const std::size_t launches = faulting.size();
    const IntervalSet during(std::move(faulting));
    double bytes = 0;
    for (const Migration& migration : timeline.process->migrations) {
      if (during.overlap(migration.start, migration.end() + 1) > 0)
        bytes += static_cast<double>(migration.bytes);
    }
    Lead lead;
    double stalled = 0;
    const KernelProfile* worst = stalls.begin()->first;
    std::set<std::string_view> names;
    for (const auto& [kernel, stall] : stalls) {
      names.insert(kernel->name);
      stalled += stall;
      if (stall > stalls.at(worst)) worst = kernel;
      if (stall > 0.5 * static_cast<double>(kernel->group->total)) lead.explains.push_back(kernel);
    }
    const double prefetching = bytes / region.ceilings().pinned_transfer(true);
    if (stalled - prefetching < kNoticeableShareOfRegion * region.length()) continue;
    // Unlike a gap, a kernel's wait for its pages holds none of the cost of tracing calls.
    const double before = std::max(region.length() - region.tracing_cost, stalled);
    const Gain gain{before, std::max(before - stalled + prefetching, 1.0)};
    lead.finding = with_kernel(about_region(region, title_in(*worst, "managed memory faults"),
                                            *worst->group->faulted_call, gain),
                               worst);
    lead.finding.evidence = {
        fmt::format("In {}{}, {} of managed memory moves to the GPU page by page while the kernel "
                    "waits: {}, where one copy would take {}.",
                    format_count(launches, "launch"),
                    names.size() > 1 ? fmt::format(" of {} kernels", names.size()) : "",
                    format_bytes(bytes), format_time(stalled), format_time(prefetching))};
    lead.finding.fix =
        fmt::format("call cudaMemPrefetchAsync before {}, or keep the data on the GPU.",
                    names.size() > 1 ? "each of them" : "the launch");
    lead.finding.measurements = {{"migrated_bytes", bytes}, {"stalled_seconds", stalled / 1e9}};
    leads.push_back(lead);
  }
  return leads;
}

}  // namespace

const ProgramRule kManagedMemoryFaults{.id = "managed-memory-faults",
                                       .check = managed_memory_faults,
                                       .shows_in = &Interruptions::migrated_bytes};

}  // namespace bwprobe::rules
