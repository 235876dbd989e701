// One round of a loop is followed through the registers. A register whose value at the end comes
// from its own at the start is carried, and the instructions on the way say as what.

#include "probe/cuda/loop_state.h"

#include <bitset>
#include <optional>

#include "probe/cuda/effect.h"

namespace bwprobe::probe {
namespace {

// Rounds are followed, the innermost first, until they add up to this many instructions.
constexpr std::int32_t kMostFollowed = 4 * kMostOps;

constexpr std::size_t kMostOpenPaths = 256;

using RegisterSet = std::bitset<kZeroRegister>;

// The registers, as they were at the round's start, from which a value comes.
struct Lineage {
  RegisterSet from;
  RegisterSet added;
  RegisterSet picked;
  RegisterSet mixed;  // Those of them that were more than a term on the way.
  RegisterSet bound;  // Those that were so in floats, together with data, or as an address.
  bool has_data = false;

  Lineage& operator|=(const Lineage& other) {
    from |= other.from;
    added |= other.added;
    picked |= other.picked;
    mixed |= other.mixed;
    bound |= other.bound;
    has_data |= other.has_data;
    return *this;
  }
};

using Lineages = std::vector<Lineage>;  // By register.

class LoopRound {
 public:
  LoopRound() : values_(kZeroRegister) {
    for (unsigned i = 0; i < kZeroRegister; ++i) values_[i].from.set(i);
  }

  void step(const MachineInstruction& code, const Op& op) {
    using enum Effect::Kind;
    Effect effect = effect_of(code, op.kind);
    // A lone half is put into a register whose other half is stale.
    if (effect.kind == kMovesHalves && effect.operands[1].first == effect.result.first)
      effect.operands[1] = {};
    guard_ = op.is_conditional ? std::optional(code.low >> 12 & 0xf) : std::nullopt;
    if (effect.kind == kStores) stores_.emplace_back(effect.operands[0], read(effect.operands[1]));
    Lineage made;
    if (effect.kind >= kLoads) {
      const RegisterSet address = read(effect.operands[0]).from;
      made = {.from = address,
              .mixed = address,
              .bound = address,
              .has_data = effect.space != Effect::Space::kConstant};
    } else {
      made = computed(effect);
    }
    const Registers to = effect.result;
    for (unsigned i = to.first; i < std::min(to.first + to.count, kZeroRegister); ++i)
      write(i, made);
  }

  // Where two paths meet, a value may be that of either.
  [[nodiscard]] Lineages& values() {
    guarded_.clear();
    return values_;
  }

  void end_path() { std::ranges::fill(values(), Lineage()); }

  [[nodiscard]] Carried carried() const {
    const Lineages after = after_many_rounds();
    RegisterSet totals;
    Carried closest = Carried::kCounters;
    for (unsigned i = 0; i < kZeroRegister; ++i) {
      if (!written_[i] || !after[i].from[i]) continue;
      // Sums are free of order and so are extremes, but not the two in turn.
      const bool is_both = after[i].added[i] && after[i].picked[i];
      if (after[i].bound[i] || (is_both && after[i].has_data)) return Carried::kRecurrence;
      if (after[i].mixed[i] || is_both) {
        closest = Carried::kSequence;
      } else if (after[i].has_data && (after[i].added[i] || after[i].picked[i])) {
        totals.set(i);
        closest = std::max(closest, Carried::kTotal);
      }
    }
    const bool stores_each_total = std::ranges::any_of(stores_, [&](const auto& store) {
      const auto& [address, value] = store;
      return address.first < kZeroRegister && written_[address.first] &&
             (value.from & totals).any();
    });
    return stores_each_total ? Carried::kRunningTotal : closest;
  }

 private:
  // A conditional write replaces the value for whatever runs under the same predicate.
  struct Guarded {
    std::uint64_t guard;
    Lineage value;
  };

  [[nodiscard]] Lineage read(Registers those) const {
    Lineage all;
    for (unsigned i = those.first; i < std::min(those.first + those.count, kZeroRegister); ++i) {
      const auto last = guarded_.find(i);
      all |=
          last != guarded_.end() && last->second.guard == guard_ ? last->second.value : values_[i];
    }
    return all;
  }

  [[nodiscard]] Lineage computed(const Effect& effect) const {
    Lineage made;
    for (const Registers operand : effect.operands) made |= read(operand);
    if (effect.kind == Effect::Kind::kComputes)
      (effect.picks ? made.picked : made.added) |= made.from;
    for (unsigned i = 0; i < effect.operands.size(); ++i) {
      if ((effect.terms >> i & 1) != 0) continue;
      const RegisterSet from = read(effect.operands.at(i)).from;
      made.mixed |= from;
      if (made.has_data || (effect.uses & kAsFloat) != 0) made.bound |= from;
    }
    return made;
  }

  void write(unsigned to, const Lineage& value) {
    constexpr std::uint64_t kNegated = 8;
    written_.set(to);
    const auto last = guarded_.extract(to);
    if (!guard_) {
      values_[to] = value;
      return;
    }
    if (last && last.mapped().guard == (*guard_ ^ kNegated)) values_[to] = last.mapped().value;
    values_[to] |= value;
    guarded_[to] = {*guard_, value};
  }

  // A value may take several rounds, and several registers, to come back to its own.
  [[nodiscard]] Lineages after_many_rounds() const {
    Lineages after = values_;
    for (unsigned via = 0; via < kZeroRegister; ++via) {
      if (!written_[via]) continue;
      const Lineage earlier = after[via];
      for (Lineage& value : after) {
        if (!value.from[via]) continue;
        for (RegisterSet* how : {&value.added, &value.picked, &value.mixed, &value.bound}) {
          if (how->test(via)) *how |= earlier.from;
        }
        value |= earlier;
      }
    }
    return after;
  }

  Lineages values_;
  std::map<unsigned, Guarded> guarded_;
  std::optional<std::uint64_t> guard_;  // The current instruction's predicate.
  RegisterSet written_;
  std::vector<std::pair<Registers, Lineage>> stores_;  // With their addresses.
};

void merge_paths(Lineages& into, const Lineages& other) {
  into.resize(other.size());
  for (std::size_t i = 0; i < other.size(); ++i) into[i] |= other[i];
}

// An inner loop counts as one of its rounds.
Carried carried_by(const std::vector<MachineInstruction>& code, const std::vector<Op>& ops,
                   std::int32_t first, std::int32_t last) {
  LoopRound round;
  std::map<std::int32_t, Lineages> arriving;
  for (std::int32_t at = first; at <= last; ++at) {
    if (const auto path = arriving.extract(at)) merge_paths(round.values(), path.mapped());
    const Op& op = ops[at];
    round.step(code[at], op);
    // A callee's registers are not known. If a path goes round the call, as round a division's slow
    // path, that one counts.
    if (op.kind == OpKind::kCall && !op.is_conditional) {
      if (arriving.empty()) return Carried::kUnknown;
      round.end_path();
    }
    if (op.kind != OpKind::kBranch || at == last) continue;
    const std::int32_t target = at + op.jump == first ? last : at + op.jump;
    if (target > at && target <= last) merge_paths(arriving[target], round.values());
    // The end of an inner loop leads on to its exit.
    if (!op.is_conditional && target > at) round.end_path();
    if (arriving.size() > kMostOpenPaths) return Carried::kUnknown;
  }
  // Their accumulators are not followed.
  const bool has_tensor_cores =
      std::ranges::count(&ops[first], &ops[last], OpKind::kTensor, &Op::kind) > 0;
  return std::max(round.carried(), has_tensor_cores ? Carried::kTotal : Carried::kCounters);
}

// Whether the code from `first` leads to `last`. A rare path that lies out of line, behind the
// kernel's end, also jumps back, and is no loop.
bool leads_to(const std::vector<Op>& ops, std::int32_t first, std::int32_t last) {
  std::vector<bool> is_reached(last - first + 1);
  is_reached[0] = true;
  for (std::int32_t at = first; at < last; ++at) {
    const Op& op = ops[at];
    if (!is_reached[at - first]) continue;
    const bool branches = op.kind == OpKind::kBranch;
    if (branches && op.jump > 0 && at + op.jump <= last) is_reached[at + op.jump - first] = true;
    if (op.is_conditional || (!branches && op.kind != OpKind::kExit && op.kind != OpKind::kReturn))
      is_reached[at + 1 - first] = true;
  }
  return is_reached.back();
}

}  // namespace

void note_what_loops_carry(const std::vector<MachineInstruction>& code, std::vector<Op>& ops) {
  std::map<std::int32_t, std::int32_t> lengths;  // By their start.
  for (std::int32_t at = 0; at < std::ssize(ops); ++at) {
    if (ops[at].kind == OpKind::kBranch && ops[at].jump < 0)
      lengths[at + ops[at].jump] = -ops[at].jump;
  }
  std::vector<std::pair<std::int32_t, std::int32_t>> loops(lengths.begin(), lengths.end());
  std::ranges::stable_sort(loops, {}, [](const auto& loop) { return loop.second; });
  std::int32_t followed = 0;
  for (const auto& [first, length] : loops) {
    followed += length;
    if (followed > kMostFollowed) return;
    if (leads_to(ops, first, first + length))
      ops[first + length].carried = carried_by(code, ops, first, first + length);
  }
}

}  // namespace bwprobe::probe
