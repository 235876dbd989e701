#include "analyzers/judgement/unrecorded_work.h"

#include <fmt/format.h>

#include "text/units.h"

namespace bwprobe {
namespace {

// Gives the time of all the records.
template <class Record, class RecordsOf>
double add_unclaimed(const Timeline& timeline, const std::vector<Record>& records,
                     RecordsOf records_of, std::vector<Interval>& unclaimed) {
  std::vector<bool> is_claimed(records.size());
  for (const Work& work : timeline.work) {
    for (const Record& record : std::invoke(records_of, work, *timeline.process))
      is_claimed[&record - records.data()] = true;
  }
  double all = 0;
  for (std::size_t i = 0; i < records.size(); ++i) {
    all += static_cast<double>(records[i].duration);
    if (!is_claimed[i]) unclaimed.push_back({records[i].start, records[i].end()});
  }
  return all;
}

}  // namespace

std::string UnrecordedWork::describe() const {
  return fmt::format("{} of the GPU's work came from calls that were not recorded",
                     format_percent(share));
}

UnrecordedWork unrecorded_work_in(const Scope& scope) {
  UnrecordedWork found;
  double all = 0;
  double unrecorded = 0;
  for (const Timeline* timeline : scope.timelines) {
    std::vector<Interval> own;
    all += add_unclaimed(*timeline, timeline->process->kernels, &Work::kernels, own);
    all += add_unclaimed(*timeline, timeline->process->transfers, &Work::transfers, own);
    for (const Interval& one : own) unrecorded += static_cast<double>(one.end - one.start);
    found.when[timeline] = IntervalSet(std::move(own));
  }
  found.share = unrecorded / std::max(all, 1.0);
  return found;
}

}  // namespace bwprobe
