#include "analyzers/summary/operation_rows.h"

namespace bwprobe {

std::vector<OperationRow> operation_rows(const Step& step) {
  std::vector<OperationRow> rows;
  std::map<std::string, std::size_t> index_of;
  for (const OpCall& call : step.operators.calls) {
    if (!call.arithmetic) continue;
    const Arithmetic& work = *call.arithmetic;
    const auto [entry, is_new] = index_of.try_emplace(work.describe(), rows.size());
    if (is_new) rows.push_back({entry->first, step.work[call.places[0]].origin.line});
    OperationRow& row = rows[entry->second];
    ++row.calls;
    row.time += step.time_of(call);
    row.operations += work.operations;
    row.bytes += work.bytes();
    row.time_of_operations += work.time_of_operations(step.ceilings());
    row.time_of_bytes += work.time_of_bytes(step.ceilings());
  }
  std::ranges::stable_sort(rows, std::greater(), &OperationRow::time);
  return rows;
}

}  // namespace bwprobe
