#include "analyzers/rules/host_lines.h"

namespace bwprobe::rules {
namespace {

std::pair<const char*, const char*> words_for_blocking(Mechanism mechanism) {
  switch (mechanism) {
    case Mechanism::kHostSleeps:
      return {"sleeps",
              "do not sleep here. To wait for the GPU, use an event or the stream itself, which "
              "returns when the work is done."};
    case Mechanism::kHostWaitsForLock:
      return {"waits for another thread",
              "have that thread work a step ahead, with a queue between the two, or give its work "
              "to more threads. In Python, it may be holding the interpreter's lock: move it to a "
              "process."};
    default:
      return {"waits for a file, a pipe, the network or another process",
              "read ahead, or write behind, in another thread, so that the GPU has its next work "
              "meanwhile; or do it less often."};
  }
}

std::vector<Lead> host_blocked(const Program& program, const Unclaimed&) {
  const HostAccount::Mechanisms blocked = {Mechanism::kHostWaitsForInput,
                                           Mechanism::kHostWaitsForLock, Mechanism::kHostSleeps};
  std::vector<Lead> leads;
  for (const HotRegion& region : program.regions) {
    if (region.is_side_show) continue;
    const std::vector<const HostRow*> rows = region.account.recurring_rows(blocked);
    const double idle = region.account.recurring(blocked);
    if (rows.empty() || region.account.time < kWorthwhile * (region.account.time - idle)) continue;
    const HostRow& row = *rows[0];
    const auto [what, fix] = words_for_blocking(row.mechanism);
    Finding finding = about_rows(region, "the GPU waits while the host is blocked", rows, idle);
    const std::string for_loader = fix_for_data_loader(row, *finding.gain);
    finding.evidence = {
        fmt::format("At least {} times, the GPU has nothing to do while the host {}. That is {}, "
                    "or {} of the time.",
                    row.gaps, for_loader.empty() ? what : "waits for a batch", format_time(idle),
                    format_percent(idle / region.account.time))};
    add_other_lines(rows, finding);
    finding.fix = for_loader.empty() ? fix : for_loader;
    leads.push_back({finding});
  }
  return leads;
}

}  // namespace

const ProgramRule kHostBlocked{.id = "host-blocked", .check = host_blocked};

}  // namespace bwprobe::rules
