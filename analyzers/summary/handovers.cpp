#include "analyzers/summary/handovers.h"

namespace bwprobe {

std::vector<Handover> handovers_in(const Step& step, const std::vector<std::size_t>& row_of_place,
                                   const std::set<const Read*>& spared,
                                   const std::map<const Work*, double>& saved) {
  using Row = std::optional<std::size_t>;
  std::vector<Handover> handovers;
  std::map<std::pair<Row, Row>, std::size_t> index_of;
  const auto add = [&](Row from, Row to, double bytes, bool is_avoidable) {
    const auto [entry, is_new] = index_of.try_emplace({from, to}, handovers.size());
    Handover& handover =
        is_new ? handovers.emplace_back(Handover{from, to}) : handovers[entry->second];
    handover.bytes += bytes;
    handover.avoidable_bytes += is_avoidable ? bytes : 0;
  };
  for (std::size_t place = 0; place < step.work.size(); ++place) {
    const Flow::Node& node = step.flow->nodes[place];
    for (const Read* read : node.reads) {
      if (read->extent == nullptr || read->is_sliver()) continue;
      const std::optional<std::size_t> writer = read->value->writer;
      add(writer ? Row(row_of_place[*writer]) : std::nullopt, row_of_place[place],
          read->slice.bytes(), spared.contains(read));
    }
    const auto saving = saved.find(step.work[place].work);
    const bool goes_away = saving != saved.end() && saving->second >= step.work[place].time;
    for (const Value* value : node.values) {
      if (value->extent != nullptr && value->readers().empty())
        add(row_of_place[place], std::nullopt, value->slice.bytes(), goes_away);
    }
  }
  std::ranges::stable_sort(handovers, std::greater(), &Handover::bytes);
  return handovers;
}

}  // namespace bwprobe
