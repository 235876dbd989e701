#include "analyzers/step/rounds.h"

#include "analyzers/kernels/request_cost.h"

namespace bwprobe {
namespace {

// A running total, or a slot in a shared result, needs the round before.
constexpr double kMostNeedingEarlier = 0.34;
constexpr double kDense = 0.9;

// The ends of an extent take in a little of its neighbours, such as a library's scratch.
bool is_stray(const Read& read) {
  constexpr double kLeastOfExtent = 0.05;
  return read.is_sliver() ||
         (read.extent != nullptr &&
          read.slice.bytes() < kLeastOfExtent * static_cast<double>(read.extent->bytes));
}

// A read that is only assumed may be of the old content of a result's memory. But what nothing
// else has read was written to be read.
bool is_real(const Read& read) {
  if (is_stray(read)) return false;
  const Value& value = *read.value;
  if (value.extent != nullptr) return read.extent != nullptr || value.reads.front() == &read;
  // A product's bias is seen to be read, and assumed to be written.
  return read.extent != nullptr &&
         (value.overwrites.empty() || value.overwrites.front().by != read.reader ||
          value.reads.back()->extent != nullptr);
}

// A sparse extent may span small tensors that were never touched.
bool is_certain(const Read& read) {
  return !is_stray(read) && read.extent != nullptr && read.value->extent != nullptr &&
         read.slice.density >= kDense && read.value->slice.density >= kDense;
}

// Or it is a number, which fills no sector.
bool is_seen_whole(const Read& read) {
  return is_certain(read) || (read.extent != nullptr && read.value->extent != nullptr &&
                              read.value->extent->size <= kSectorBytes &&
                              read.extent->bytes <= 2 * read.value->extent->bytes);
}

// An operator such as nonzero gets the same scratch in each round, and may clear it unseen.
bool is_own_scratch(const Step& step, const Read& read) {
  const TensorOp* reader = step.op_at(read.reader % step.work.size());
  const TensorOp* writer = step.op_at(read.value->writer.value() % step.work.size());
  return read.extent == nullptr && reader != nullptr && writer != nullptr &&
         reader->name == writer->name && !arithmetic_of(*reader);
}

// For each of the loop's places.
template <class Counts>
std::vector<bool> needs_earlier_rounds(const Flow& flow, const std::vector<std::size_t>& starts,
                                       Counts counts) {
  std::vector<bool> needs_earlier(starts.back() - starts[0]);
  for (std::size_t round = 1; round + 1 < starts.size(); ++round) {
    for (std::size_t place = starts[round]; place < starts[round + 1]; ++place) {
      needs_earlier[place - starts[0]] =
          std::ranges::any_of(flow.nodes[place].reads, [&](const Read* read) {
            const std::optional<std::size_t> writer = read->value->writer;
            if (!writer || *writer < starts[0] || *writer == place) return false;
            return *writer < starts[round] ? counts(*read) : needs_earlier[*writer - starts[0]];
          });
    }
  }
  return needs_earlier;
}

// Where this work reads what was there before the loop.
std::set<std::uint64_t> inputs_of(const Flow& flow, const OpLoop& loop, std::size_t first,
                                  std::size_t end) {
  std::set<std::uint64_t> inputs;
  for (const Flow::Node& node : std::span(flow.nodes).first(end).subspan(first)) {
    for (const Read* read : node.reads) {
      const std::optional<std::size_t> writer = read->value->writer;
      if (read->extent != nullptr && !is_stray(*read) && (!writer || *writer < loop.starts[0]))
        inputs.insert(read->extent->address);
    }
  }
  return inputs;
}

// As opposed to a recurrence, which computes with them.
bool collects_results(const TensorOp& op) {
  return is_named(op, {"add", "add_", "copy_", "fill_", "_index_put_impl_", "index_add_", "cat",
                       "_local_scalar_dense"});
}

// Extents do not tell one element of a sector from the next, and no record has the numbers that
// Python gives an operator, or the state of its generator.
bool may_have_hidden_input(const Step& step, std::size_t place) {
  const TensorOp* op = step.op_at(place % step.work.size());
  const Flow::Node& node = step.flow->nodes[place];
  if (op == nullptr ||
      has_in_name(*op, {"dropout", "multinomial", "normal", "bernoulli", "poisson", "clamp_max"}) ||
      is_named(*op, {"clamp", "clamp_"}) ||
      (has_in_name(*op, {"attention"}) &&
       step.operators.by_place[place % step.work.size()]->sequence >= 0))
    return true;
  // A library clears its scratch, or works out tables from the shapes.
  if (node.read == 0 && (node.seen->is_transfer() || has_in_name(*op, {"conv"}))) return false;
  const auto is_number = [](const Operand& one) {
    return one.sizes.empty() && one.element != Element::kSetting;
  };
  if (std::ranges::any_of(op->operands, is_number)) return true;
  if (!node.is_seen()) return false;
  const auto least = std::ranges::min_element(node.seen->read, {}, &Extent::bytes);
  return least == node.seen->read.end() ||
         (static_cast<double>(least->bytes) < kDense * static_cast<double>(least->size) &&
          !has_in_name(*op, {"norm"}));
}

// Not a product's bias. The work must be in an operator.
const Operand* first_operand_at(const Step& step, std::size_t place) {
  const TensorOp& op = *step.op_at(place % step.work.size());
  return tensor_at(op, is_named(op, {"addmm", "baddbmm"}) ? 1 : 0);
}

// For a product or a convolution whose accesses are unseen. Of its pointers, those that lead to no
// result must be as before, and none may lead to other work's result of its operand's size.
bool starts_from_same_operand(const Step& step, const OpLoop& loop, std::size_t place,
                              std::size_t before) {
  const Operand* operand = first_operand_at(step, place);
  if (operand == nullptr) return false;
  const Flow::Node& node = step.flow->nodes[place];
  std::vector<std::uint64_t> others = node.seen->pointers;
  for (const Read* read : node.reads) {
    const std::optional<std::size_t> writer = read->value->writer;
    if (!writer || *writer < loop.starts[0] || *writer == before) continue;
    if (std::abs(read->slice.bytes() / bytes_of(*operand) - 1) < 1 - kDense) return false;
    std::erase_if(others, [&](std::uint64_t pointer) {
      return pointer < read->slice.end && read->slice.start < pointer + Extent::kMostPastPointer;
    });
  }
  return std::ranges::includes(step.flow->nodes[before].seen->pointers, others);
}

// An unseen write is taken to end with the old value at its pointer, but its reader's operand
// shows how far it went.
const Read* unseen_write_over(const Step& step, const Read& read) {
  const Operand* operand = first_operand_at(step, read.reader);
  constexpr std::size_t kMostReadsCompared = 1024;
  const std::vector<const Read*>& reads = step.flow->nodes[read.reader].reads;
  if (operand == nullptr || read.extent == nullptr || reads.size() > kMostReadsCompared)
    return nullptr;
  for (const Read* other : reads) {
    const Value& value = *other->value;
    if (other->extent == read.extent && value.extent == nullptr &&
        value.writer > read.value->writer && value.slice.start < read.slice.start &&
        static_cast<double>(read.slice.end - value.slice.start) * kDense < bytes_of(*operand))
      return other;
  }
  return nullptr;
}

// For a place in the last round. `is_same` holds the answers for those before it.
bool repeats_round_before(const Step& step, const OpLoop& loop, std::size_t place,
                          const std::vector<bool>& is_same) {
  const Flow& flow = *step.flow;
  const std::size_t last = loop.starts[loop.rounds() - 1];
  const std::size_t before = place - (loop.starts.back() - last);
  const Flow::Node& node = flow.nodes[place];
  const auto transfers = step.at(place).work->transfers(*step.timeline().process);
  if (std::ranges::any_of(transfers, involves_host, &Transfer::kind) ||
      may_have_hidden_input(step, place) ||
      node.seen->launch.name != flow.nodes[before].seen->launch.name ||
      node.seen->arguments != flow.nodes[before].seen->arguments ||
      !std::ranges::includes(inputs_of(flow, loop, before, before + 1),
                             inputs_of(flow, loop, place, place + 1)))
    return false;
  bool has_known_input = node.is_seen();
  for (const Read* read : node.reads) {
    const Read* over = unseen_write_over(step, *read);
    const std::optional<std::size_t> writer = (over != nullptr ? over : read)->value->writer;
    if (!writer || *writer < loop.starts[0] || *writer == place || is_stray(*read)) continue;
    if (*writer < last ? is_real(*read) : !is_same[*writer - last]) return false;
    // Its weights may be cast anew in each round, and say nothing of its other operand.
    const Operand* operand = first_operand_at(step, place);
    has_known_input = has_known_input || (*writer >= last && operand != nullptr &&
                                          4 * read->slice.bytes() >= bytes_of(*operand));
  }
  return has_known_input || starts_from_same_operand(step, loop, place, before);
}

}  // namespace

bool handles_items(const Step& step, const OpLoop& loop) {
  const std::vector<std::size_t>& starts = loop.starts;
  const auto is_needed = [&](const Read& read) {
    return is_real(read) && !is_own_scratch(step, read);
  };
  if (static_cast<double>(
          std::ranges::count(needs_earlier_rounds(*step.flow, starts, is_needed), true)) >
      kMostNeedingEarlier * static_cast<double>(starts.back() - starts[1]))
    return false;
  const std::vector<bool> continues = needs_earlier_rounds(*step.flow, starts, is_seen_whole);
  for (std::size_t place = starts[1]; place < starts[2]; ++place) {
    const TensorOp* op = step.op_at(place % step.work.size());
    if (continues[place - starts[0]] && op != nullptr && !collects_results(*op)) return false;
  }
  for (std::size_t place = starts[0]; place < starts[1]; ++place) {
    const auto transfers = step.work[place].work->transfers(*step.timeline().process);
    if (!transfers.empty() && transfers[0].kind == TransferKind::kUpload &&
        transfers[0].bytes > sizeof(double))
      return true;
  }
  // A benchmark's rounds need nothing of one another either, but have the same inputs.
  return inputs_of(*step.flow, loop, starts[0], starts[1]) !=
         inputs_of(*step.flow, loop, starts[1], starts[2]);
}

LastRound last_round_of(const Step& step, const OpLoop& loop) {
  const std::span<const std::size_t> starts = std::span(loop.starts).last(3);
  const std::size_t length = starts[1] - starts[0];
  if (starts[2] - starts[1] != length) return {};
  std::vector<bool> is_same;
  for (std::size_t place = starts[1]; place < starts[2]; ++place)
    is_same.push_back(repeats_round_before(step, loop, place, is_same));
  const std::vector<bool> needs_earlier = needs_earlier_rounds(*step.flow, loop.starts, is_certain);
  const std::span<const OpCall> last = loop.calls.last(loop.round.size());
  const auto offset_of = [&](std::size_t place) { return (place - starts[0]) % length; };
  LastRound found;
  for (std::size_t i = 0; i < last.size(); ++i) {
    if (std::ranges::all_of(last[i].places,
                            [&](std::size_t place) { return is_same[offset_of(place)]; })) {
      found.same.push_back(&loop.round[i]);
    } else if (needs_earlier[starts[1] + offset_of(last[i].places.back()) - loop.starts[0]]) {
      found.continuing.push_back(&loop.round[i]);
    }
  }
  return found;
}

}  // namespace bwprobe
