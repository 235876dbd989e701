#include "analyzers/host/copies.h"
#include "analyzers/rules/frameworks.h"
#include "analyzers/rules/wording.h"

namespace bwprobe::rules {
namespace {

// Smaller copies are all latency, which pinning does not remove.
constexpr std::uint64_t kSmallestCopy = 256 << 10;

bool prints(const Program& program, std::string_view word) {
  return std::ranges::any_of(program.claims,
                             [&](const Claim* claim) { return claim->figure.mentions({word}); });
}

// JAX stages an array itself, on the host, and then uploads from a pinned buffer of its own.
double time_staged_by_jax(const HotRegion& region, const HostCopy& copy) {
  constexpr double kSlowestStaging = 2;  // GB/s.
  const Time start = copy.transfer->start;
  const auto longest =
      static_cast<Time>(static_cast<double>(copy.transfer->bytes) / kSlowestStaging);
  const std::vector<Interval>& busy = region.timeline().gpu_busy.intervals();
  const auto next = std::ranges::lower_bound(busy, start, {}, &Interval::start);
  const bool follows_gap = next != busy.begin() && next != busy.end() && next->start == start;
  return follows_gap ? static_cast<double>(std::min(start - std::prev(next)->end, longest)) : 0;
}

const char* way_to_pin(Framework framework, bool is_upload) {
  switch (framework) {
    case Framework::kPyTorch:
      if (!is_upload)
        return "make one tensor on the host with pin_memory=True, and call its copy_() in place of "
               ".cpu(). Each copy then overwrites the last.";
      return "keep the host's tensors in pinned memory, with pin_memory=True where they are made "
             "or in the DataLoader, and copy them with non_blocking=True.";
    case Framework::kJax:
      return "a NumPy array is uploaded each time that it is passed to JAX. Call jax.device_put "
             "once on any that stays the same, or on the whole data set if it fits, and index "
             "that.";
    case Framework::kCuPy:
      return "make the host's arrays once with cupyx.empty_pinned, and fill those.";
    case Framework::kOtherPython:
      return "make the host's arrays once, in your framework's pinned memory, and fill those.";
    case Framework::kNone:
      break;
  }
  return "allocate the host buffers once with cudaMallocHost, or pin them with cudaHostRegister.";
}

// So many large arrays in one step are no batch, and need not be uploaded at all.
bool uploads_weights(const Program& program, const HotRegion& region) {
  constexpr std::ptrdiff_t kFewestArraysOfAModel = 8;
  if (!program.step || program.step->repeats.index != region.index) return false;
  const auto is_large_upload = [&](const StepWork& one) {
    const auto transfers = one.work->transfers(*region.timeline().process);
    return !transfers.empty() && transfers[0].kind == TransferKind::kUpload &&
           transfers[0].bytes >= kSmallestCopy;
  };
  return std::ranges::count_if(program.step->work, is_large_upload) >= kFewestArraysOfAModel;
}

Gain gain_without_link(const HotRegion& region) {
  const HostAccount& account = region.account;
  const double on_link = time_in(account.rows, Mechanism::kLink);
  return {std::max(account.time, 1.0), std::max(account.time - on_link, 1.0)};
}

std::vector<Lead> pageable_transfer(const Program& program, const Unclaimed&) {
  std::vector<Lead> leads;
  for (const HotRegion& region : program.regions) {
    const CeilingModel ceilings = region.ceilings();
    const Framework framework = region.timeline().framework;
    const Call* costliest = nullptr;
    double uploading = 0;  // Less the time of downloads.
    double most = 0;
    std::uint64_t count = 0;
    double bytes = 0;
    double time = 0;
    double time_if_pinned = 0;
    std::size_t round_trips = 0;
    for (const HostCopy& copy : host_copies(region)) {
      const bool is_of_jax = framework == Framework::kJax && copy.is_upload();
      if ((!copy.transfer->pageable && !is_of_jax) || !copy.is_repeated ||
          copy.transfer->bytes < kSmallestCopy)
        continue;
      ++count;
      uploading += copy.is_upload() ? copy.cost() : -copy.cost();
      round_trips += copy.is_round_trip ? 1 : 0;
      bytes += static_cast<double>(copy.transfer->bytes);
      time += copy.cost() + (is_of_jax ? time_staged_by_jax(region, copy) : 0);
      time_if_pinned +=
          static_cast<double>(copy.transfer->bytes) / ceilings.pinned_transfer(copy.is_upload());
      if (copy.cost() > most) std::tie(costliest, most) = std::pair(copy.work->call, copy.cost());
    }
    time = std::min(time, region.length());
    const bool are_weights = framework == Framework::kJax && uploads_weights(program, region);
    const double saved = time - time_if_pinned;
    // Copies that should not happen at all are transfer-bound's.
    if (costliest == nullptr || 2 * round_trips > count ||
        (!are_weights && saved < kNoticeableShareOfRegion * region.length()))
      continue;
    const char* title = "copies from pageable memory";
    Finding finding = are_weights
                          ? about_region(region, title, *costliest, gain_without_link(region))
                          : about_region(region, title, *costliest, saved);
    finding.evidence = {
        fmt::format("{} move {} at {}, because pageable memory is staged through another buffer. "
                    "Pinned memory moves at {}.",
                    format_count(count, "copy"), format_bytes(bytes),
                    format_bandwidth(bytes / time), format_bandwidth(bytes / time_if_pinned))};
    finding.fix = way_to_pin(framework, uploading >= 0);
    // The call may be from a thread of the framework's, which has no line.
    if (const auto rows = region.account.recurring_rows({Mechanism::kDispatching});
        !finding.location && !rows.empty())
      finding.location = rows[0]->location;
    finding.measurements = {{"copied_bytes", bytes}, {"copy_seconds", time / 1e9}};
    Lead& lead = leads.emplace_back(Lead{finding});
    // A benchmark that compares the two kinds of memory knows.
    if (prints(program, "pageable") && prints(program, "pinned"))
      doubt_for_label(lead, Severity::kNote);
  }
  return leads;
}

}  // namespace

const ProgramRule kPageableTransfer{.id = "pageable-transfer", .check = pageable_transfer};

}  // namespace bwprobe::rules
