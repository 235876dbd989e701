#include "analyzers/judgement/unrecorded_work.h"

namespace bwprobe {
namespace {

template <class Record, class RecordsOf>
void add_unclaimed(const Timeline& timeline, const std::vector<Record>& records,
                   RecordsOf records_of, UnrecordedWork& found) {
  std::vector<bool> is_claimed(records.size());
  for (const Work& work : timeline.work) {
    for (const Record& record : std::invoke(records_of, work, *timeline.process))
      is_claimed[&record - records.data()] = true;
  }
  for (std::size_t i = 0; i < records.size(); ++i) {
    found.time_of_all_work += static_cast<double>(records[i].duration);
    if (is_claimed[i]) continue;
    found.time += static_cast<double>(records[i].duration);
    found.end = std::max(found.end, records[i].end());
  }
}

}  // namespace

UnrecordedWork unrecorded_work_of(const Timeline& timeline) {
  UnrecordedWork found;
  add_unclaimed(timeline, timeline.process->kernels, &Work::kernels, found);
  add_unclaimed(timeline, timeline.process->transfers, &Work::transfers, found);
  return found;
}

}  // namespace bwprobe
