#include "analyzers/host/made_data.h"
#include "analyzers/rules/frameworks.h"
#include "analyzers/rules/host_lines.h"

namespace bwprobe::rules {
namespace {

// What tracing added to a region is known only to within this share.
constexpr double kUnsureOfTracing = 0.5;

// `row` is the largest, and all of them take `idle`.
std::string fix_for_host_work(const HotRegion& region, const HostRow& row, double idle) {
  std::string fix = "do this work on the GPU, once before the loop, or less often.";
  // Beside the GPU's work, the host's is hidden for only as long as that takes.
  if (2 * row.after_wait > row.time && kWorthwhile * region.account.kernel_time > idle)
    fix +=
        " If it needs no result of the GPU's, it is enough to do it before the host waits, or not "
        "to wait.";
  return fix;
}

Finding about_idle_time(const HotRegion& region, std::span<const HostRow* const> rows,
                        double idle) {
  const HostRow& row = *rows[0];
  Finding finding = about_rows(region, "the GPU waits for host code", rows, idle);
  finding.evidence = {fmt::format(
      "At least {} times, the GPU has nothing to do while the host is in code of its own. That "
      "is {}, or {} of the time.",
      row.gaps, format_time(idle), format_percent(idle / region.account.time))};
  add_other_lines(rows, finding);
  const std::optional<Location> wait =
      region.timeline().location_of(2 * row.after_wait > row.time ? row.wait->site : kNoIndex);
  if (wait && wait->has_line())
    finding.evidence.push_back(
        fmt::format("The wait at {} has emptied the GPU's queue by then.", short_place(*wait)));
  finding.fix = fix_for_data_loader(row, *finding.gain);
  if (finding.fix.empty()) finding.fix = fix_for_host_work(region, row, idle);
  return finding;
}

Finding about_made_data(const HotRegion& region, const MadeData& made, double idle) {
  const auto rounds = static_cast<double>(made.making.gaps);
  Finding finding = about_rows(region, "the host computes data and uploads it, in each round",
                               std::array{&made.making}, idle + made.upload_time);
  finding.evidence = {fmt::format(
      "{} times, the host computes for {} and then uploads, at {}. No kernel runs meanwhile for "
      "{} of the time.",
      made.making.gaps, format_time(made.making.time / rounds), short_place(made.upload),
      format_percent((idle + made.upload_time) / region.account.time))};
  finding.fix = fmt::format(
      "make this data on the GPU{}, or once before the loop. If it has to come from the host, "
      "prepare it in another thread and upload it a step ahead, from pinned memory.",
      region.timeline().framework == Framework::kPyTorch ? ", as with device=\"cuda\"" : "");
  return finding;
}

std::vector<Lead> host_work(const Program& program, const Unclaimed&) {
  const HostAccount::Mechanisms working = {Mechanism::kHostComputes, Mechanism::kHostUnsampled};
  std::vector<Lead> leads;
  for (const HotRegion& region : program.regions) {
    if (region.is_side_show) continue;
    const std::vector<const HostRow*> rows = region.account.recurring_rows(working);
    const double idle = region.account.recurring(working);
    const double time = region.account.time;
    const std::optional<MadeData> made = find_made_data(region);
    if (made && made->upload_time >= kNoticeableShareOfRegion * time &&
        idle <= kWorthwhile * made->making.time &&
        time >= kClearlyWorthwhile * (time - idle - made->upload_time)) {
      leads.push_back({about_made_data(region, *made, idle)});
    } else if (!rows.empty() && time >= kWorthwhile * (time - idle)) {
      Lead& lead = leads.emplace_back(Lead{about_idle_time(region, rows, idle)});
      if (idle < kUnsureOfTracing * (region.length() - time))
        doubt(lead, Severity::kNote,
              "Tracing slowed the host by far more, so this may be part of that.");
    }
  }
  return leads;
}

}  // namespace

const ProgramRule kHostWork{.id = "host-work", .check = host_work};

}  // namespace bwprobe::rules
