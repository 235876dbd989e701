#include "analyzers/host/copies.h"
#include "analyzers/rules/wording.h"

namespace bwprobe::rules {
namespace {

struct Totals {
  const Call* first = nullptr;
  std::uint64_t count = 0;
  double bytes = 0;
  double time = 0;

  void add(const HostCopy& copy) {
    if (count++ == 0) first = copy.work->call;
    bytes += static_cast<double>(copy.transfer->bytes);
    time += copy.cost();
  }
};

Finding round_trips(const HotRegion& region, const Totals& trips) {
  Finding finding =
      about_region(region, "data goes to the host and straight back", *trips.first, trips.time);
  finding.evidence = {
      fmt::format("{} times, {} is copied to the host and back up before the host could have "
                  "changed it. That takes {} of the time.",
                  trips.count / 2, format_bytes(trips.bytes / static_cast<double>(trips.count)),
                  format_percent(std::min(trips.time / region.length(), 1.0)))};
  finding.fix =
      "keep the data on the GPU between steps, and copy back only what the host reads, when it "
      "does.";
  finding.measurements = {{"copied_bytes", trips.bytes}, {"copy_seconds", trips.time / 1e9}};
  return finding;
}

// Whether the data is new each time cannot be seen from here, so this stays a note.
std::optional<Finding> serial_copies(const HotRegion& region, const Totals& up,
                                     const Totals& down) {
  double kernel_time = 0;
  for (const Work* work : region.work) {
    for (const KernelRun& run : work->kernels(*region.timeline().process))
      kernel_time += static_cast<double>(run.duration);
  }

  const double copy_time = up.time + down.time;
  const double overlapped = std::max({up.time, down.time, kernel_time});
  const auto busy = static_cast<double>(region.timeline().gpu_busy.overlap(region.intervals));
  if (kernel_time == 0 || copy_time < 0.5 * region.length() || busy < kWorthwhile * overlapped)
    return std::nullopt;
  Finding finding = about_region(region, "copies take most of the time",
                                 *(up.time > down.time ? up : down).first, busy - overlapped);
  finding.severity = Severity::kNote;
  finding.evidence = {fmt::format("{} take {}, the kernels {}, and they wait for each other.",
                                  format_count(up.count + down.count, "copy"),
                                  format_time(copy_time), format_time(kernel_time))};
  finding.fix =
      "copy only what changed, and overlap the rest: cudaMemcpyAsync in chunks, on two or more "
      "streams.";
  finding.measurements = {{"copied_bytes", up.bytes + down.bytes},
                          {"copy_seconds", copy_time / 1e9}};
  return finding;
}

double time_without_kernels(const HotRegion& region) {
  std::vector<Interval> runs;
  for (const Work* work : region.work) {
    for (const KernelRun& run : work->kernels(*region.timeline().process))
      runs.push_back({run.start, run.end()});
  }
  return static_cast<double>(region.intervals.without(IntervalSet(std::move(runs))).length());
}

}  // namespace

std::vector<Lead> transfer_bound(const Scope& scope) {
  std::vector<Lead> leads;
  for (const HotRegion& region : scope.regions) {
    Totals trips;
    Totals up;
    Totals down;
    for (const HostCopy& copy : host_copies(region)) {
      if (copy.is_round_trip) trips.add(copy);
      if (copy.is_repeated && !copy.transfer->pageable) (copy.is_upload() ? up : down).add(copy);
    }
    const bool recurs = trips.count / 2 + 1 >= region.fewest_repeats();
    // A copy that runs beside a kernel costs nothing.
    trips.time = recurs ? std::min(trips.time, time_without_kernels(region)) : 0;
    if (trips.time >= kNoticeableShareOfRegion * region.length()) {
      leads.push_back({round_trips(region, trips)});
    } else if (const std::optional<Finding> finding = serial_copies(region, up, down)) {
      leads.push_back({*finding});
    }
  }
  return leads;
}

}  // namespace bwprobe::rules
