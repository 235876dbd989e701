// One round of a loop is followed through the registers. A register whose value at the end comes
// from its own at the start is carried, and the instructions on the way say as what. A value also
// comes from those that decide whether it is written.

#include "probe/cuda/loop_state.h"

#include <bitset>
#include <optional>

#include "probe/cuda/effect.h"

namespace bwprobe::probe {
namespace {

// Rounds are followed, the innermost first, until they add up to this many instructions.
constexpr std::int32_t kMostFollowed = 4 * kMostOps;

constexpr std::size_t kMostOpenPaths = 256;

// The predicates are numbered after the registers.
constexpr unsigned kFirstPredicate = kZeroRegister;
constexpr unsigned kFollowedValues = kFirstPredicate + kTruePredicate;

using RegisterSet = std::bitset<kFollowedValues>;

// The registers, as they were at the round's start, from which a value comes.
struct Lineage {
  RegisterSet from;
  RegisterSet added;
  RegisterSet picked;
  RegisterSet mixed;  // Those of them that were more than a term on the way.
  RegisterSet bound;  // Those that were so in floats, together with data, or as an address.
  bool has_data = false;
  bool compares_floats = false;

  Lineage& operator|=(const Lineage& other) {
    from |= other.from;
    added |= other.added;
    picked |= other.picked;
    mixed |= other.mixed;
    bound |= other.bound;
    has_data |= other.has_data;
    compares_floats |= other.compares_floats;
    return *this;
  }
};

using Lineages = std::vector<Lineage>;  // By register.

class LoopRound {
 public:
  LoopRound() : values_(kFollowedValues) {
    for (unsigned i = 0; i < kFollowedValues; ++i) values_[i].from.set(i);
  }

  // What decides whether an instruction runs, or which of its operands it takes.
  [[nodiscard]] Lineage condition_of(const MachineInstruction& code) const {
    Lineage all = predicate(code.low >> 12 & 7);
    for (const unsigned one : predicates_of(code).read) all |= predicate(one);
    return all;
  }

  // `branches` decided that the round comes this way.
  void step(const MachineInstruction& code, const Op& op, const Lineage& branches) {
    using enum Effect::Kind;
    Effect effect = effect_of(code, op.kind);
    // A lone half is put into a register whose other half is stale.
    if (effect.kind == kMovesHalves && effect.operands[1].first == effect.result.first)
      effect.operands[1] = {};
    guard_ = op.is_conditional ? std::optional(code.low >> 12 & 0xf) : std::nullopt;
    if (effect.kind == kStores) {
      const Lineage value = read(effect.operands[1]);
      stores_.push_back(
          {effect.operands[0].first, read(effect.operands[0]).from | value.from,
           effect.space == Effect::Space::kGlobal ? value.from & ~value.mixed : RegisterSet()});
    }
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
    Lineage condition = condition_of(code);
    condition |= branches;
    if (const unsigned to = predicates_of(code).written; to != kTruePredicate)
      write(kFirstPredicate + to, compared(effect, condition));
    // Whole numbers that only count, such as a ring's place, are as good as the loop's own counter.
    if (made.has_data || condition.has_data || condition.compares_floats) made |= condition;
    write(effect.result, made);
    for (const Registers texels : texels_of(code)) write(texels, {.has_data = true});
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
    RegisterSet kept;  // Or replaced, as is a tile that was fetched ahead, or a stale register.
    Carried closest = Carried::kCounters;
    for (unsigned i = 0; i < kZeroRegister; ++i) {
      if (!written_[i] || !after[i].from[i]) continue;
      // Sums are free of order and so are extremes, but not the two in turn.
      const bool is_both = after[i].added[i] && after[i].picked[i];
      if (after[i].bound[i] || (is_both && after[i].has_data)) return Carried::kRecurrence;
      if (after[i].mixed[i] || is_both) {
        closest = Carried::kSequence;
      } else if (after[i].has_data) {
        (after[i].added[i] || after[i].picked[i] ? totals : kept).set(i);
      }
    }
    if (totals.any()) closest = std::max(closest, Carried::kTotal);
    const bool stores_each_total = std::ranges::any_of(stores_, [&](const Store& store) {
      return store.address < kZeroRegister && written_[store.address] &&
             ((store.from & totals) | (store.put_out & kept)).any();
    });
    return stores_each_total ? Carried::kRunningTotal : closest;
  }

 private:
  // A conditional write replaces the value for whatever runs under the same predicate.
  struct Guarded {
    std::uint64_t guard;
    Lineage value;
  };

  struct Store {
    unsigned address;
    RegisterSet from;     // Of its address and its value.
    RegisterSet put_out;  // Those that it stores to global memory as they are, or in a sum.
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

  [[nodiscard]] Lineage predicate(std::uint64_t index) const {
    return index == kTruePredicate ? Lineage() : values_[kFirstPredicate + index];
  }

  // To compare a value and then keep or replace it is to take an extreme.
  [[nodiscard]] Lineage compared(const Effect& effect, Lineage made) const {
    for (const Registers operand : effect.operands) made |= read(operand);
    made.picked |= made.from;
    made.compares_floats |= (effect.uses & kAsFloat) != 0;
    return made;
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

  void write(Registers to, const Lineage& value) {
    for (unsigned i = to.first; i < std::min(to.first + to.count, kZeroRegister); ++i)
      write(i, value);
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
    for (unsigned via = 0; via < kFollowedValues; ++via) {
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
  std::vector<Store> stores_;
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
  std::map<std::int32_t, Lineage> conditions;  // Of the open branches, by where their paths meet.
  for (std::int32_t at = first; at <= last; ++at) {
    if (const auto path = arriving.extract(at)) merge_paths(round.values(), path.mapped());
    conditions.erase(at);
    Lineage branches;
    for (const auto& open : conditions) branches |= open.second;
    const Op& op = ops[at];
    round.step(code[at], op, branches);
    // A callee's registers are not known. If a path goes round the call, as round a division's slow
    // path, that one counts.
    if (op.kind == OpKind::kCall && !op.is_conditional) {
      if (arriving.empty()) return Carried::kUnfollowed;
      round.end_path();
    }
    if (op.kind != OpKind::kBranch || at == last) continue;
    const std::int32_t target = at + op.jump == first ? last : at + op.jump;
    if (target > at && target <= last) {
      merge_paths(arriving[target], round.values());
      // At the end of an if's first arm, its condition goes on to hold for the second.
      if (op.is_conditional)
        conditions[target] |= round.condition_of(code[at]);
      else if (const auto first_arm = conditions.find(at + 1); first_arm != conditions.end())
        conditions[target] |= first_arm->second;
    }
    // The end of an inner loop leads on to its exit.
    if (!op.is_conditional && target > at) round.end_path();
    if (arriving.size() > kMostOpenPaths) return Carried::kUnfollowed;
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
