#include "analyzers/host/copies.h"
#include "analyzers/rules/wording.h"

namespace bwprobe::rules {
namespace {

constexpr double kMostCopies = 0.8;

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

// Whether most copies were queued before the work ahead of them was waited for, and carry nothing
// that came down: then the host plays no part between them, and only their stream keeps them apart.
bool could_overlap(const HotRegion& region, const std::vector<HostCopy>& copies) {
  std::set<std::uint64_t> downloaded;
  std::size_t free = 0;
  for (const HostCopy& copy : copies) {
    const Call& call = *copy.work->call;
    if (call.stream != copies[copies.size() / 2].work->call->stream) continue;
    if (!copy.is_upload()) downloaded.insert(call.object);
    const bool is_queued_early =
        copy.work != region.timeline().work.data() && (copy.work - 1)->awaited_at > call.start;
    free += call.kind == CallKind::kCopyAsync && is_queued_early &&
                    !(copy.is_upload() && downloaded.contains(call.other))
                ? 1
                : 0;
  }
  return static_cast<double>(free) >= kMostCopies * static_cast<double>(copies.size());
}

std::optional<Finding> serial_copies(const HotRegion& region, const std::vector<HostCopy>& copies,
                                     const Totals& up, const Totals& down) {
  double kernel_time = 0;
  for (const Work* work : region.work) {
    for (const KernelRun& run : work->kernels(*region.timeline().process))
      kernel_time += static_cast<double>(run.duration);
  }

  const double copy_time = up.time + down.time;
  const double overlapped =
      std::max({up.time, down.time, kernel_time,
                (up.bytes + down.bytes) / region.ceilings().pinned_both_ways()});
  const auto busy = static_cast<double>(region.timeline().gpu_busy.overlap(region.intervals));
  if (kernel_time == 0 || copy_time < 0.5 * region.length() || busy < kWorthwhile * overlapped)
    return std::nullopt;
  Finding finding = about_region(region, "copies take most of the time",
                                 *(up.time > down.time ? up : down).first, busy - overlapped);
  finding.evidence = {fmt::format("{} take {}, the kernels {}, and they wait for each other.",
                                  format_count(up.count + down.count, "copy"),
                                  format_time(copy_time), format_time(kernel_time))};
  if (could_overlap(region, copies)) {
    finding.fix =
        "let one batch's copies run beside another's: give independent batches to two or more "
        "streams, each with its own buffer on the GPU. If a kernel needs the one before it, give "
        "only the copies streams of their own, ordered by events.";
  } else {
    // Whether the host needs each result before it can go on cannot be seen from here.
    finding.severity = Severity::kNote;
    finding.fix =
        "copy only what changed, and overlap the rest: copy it asynchronously, in chunks, on two "
        "or more streams.";
  }
  finding.measurements = {{"copied_bytes", up.bytes + down.bytes},
                          {"copy_seconds", copy_time / 1e9}};
  return finding;
}

std::vector<Lead> transfer_bound(const Program& program, const Unclaimed&) {
  std::vector<Lead> leads;
  for (const HotRegion& region : program.regions) {
    Totals trips;
    Totals up;
    Totals down;
    const std::vector<HostCopy> copies = host_copies(region);
    for (const HostCopy& copy : copies) {
      if (copy.is_round_trip) trips.add(copy);
      if ((copy.is_repeated || region.is_timed) && !copy.transfer->pageable)
        (copy.is_upload() ? up : down).add(copy);
    }
    const bool recurs = trips.count / 2 + 1 >= region.fewest_repeats();
    // A copy that runs beside a kernel costs nothing.
    trips.time =
        recurs ? std::min(trips.time, static_cast<double>(times_without_kernels(region).length()))
               : 0;
    if (trips.time >= kNoticeableShareOfRegion * region.length()) {
      leads.push_back({round_trips(region, trips)});
    } else if (const std::optional<Finding> finding = serial_copies(region, copies, up, down)) {
      leads.push_back({*finding});
    }
  }
  return leads;
}

}  // namespace

const ProgramRule kTransferBound{.id = "transfer-bound", .check = transfer_bound};

}  // namespace bwprobe::rules
