#include "analyzers/rules/operators.h"

namespace bwprobe::rules {
namespace {

constexpr double kMostRowsUsed = 1.0 / 8;
// What PyTorch 2.11 launches for one table's sparse gradient: to add it, or to sort and merge its
// rows and gather their state as well.
constexpr double kCallsOfPlainUpdate = 8;
constexpr double kCallsOfStatefulUpdate = 50;

struct Tables {
  double lookups = 0;  // In a step, of all the tables that have this shape.
  double count = 0;    // Of those that get a dense gradient.
  const OpCall* first_lookup = nullptr;
  bool has_other_use = false;  // Such as a tied output layer, which gives every row a gradient.

  [[nodiscard]] bool is_sparsely_used(std::int64_t rows) const {
    return first_lookup != nullptr && !has_other_use &&
           lookups <= kMostRowsUsed * count * static_cast<double>(rows);
  }
};

using Shape = std::vector<std::int64_t>;

const TensorOp* lookup_of(const Step& step, const OpCall& call) {
  return enclosing(*step.timeline().process, *call.op, {"embedding", "_embedding_bag"});
}

bool makes_dense_gradient(const Step& step, const OpCall& call) {
  return enclosing(*step.timeline().process, *call.op,
                   {"embedding_dense_backward", "_embedding_bag_dense_backward"}) != nullptr;
}

std::map<Shape, Tables> sparsely_used_tables(const Step& step) {
  std::map<Shape, Tables> tables;
  for (const OpCall& call : step.operators.calls) {
    const Operand* filled =
        is_named(*call.op, {"fill_", "zero_"}) ? tensor_at(*call.op, 0) : nullptr;
    if (const TensorOp* lookup = lookup_of(step, call)) {
      const Operand* table = tensor_at(*lookup, 0);
      const Operand* indices = tensor_at(*lookup, 1);
      // Its other work only gets the indices ready.
      const Operand* own = tensor_at(*call.op, 0);
      if (table == nullptr || indices == nullptr || own == nullptr || own->sizes != table->sizes)
        continue;
      Tables& alike = tables[table->sizes];
      alike.lookups += count_of(*indices);
      if (alike.first_lookup == nullptr) alike.first_lookup = &call;
    } else if (call.arithmetic) {
      const Shape& weights = call.arithmetic->right->sizes;
      tables[{weights.rbegin(), weights.rend()}].has_other_use = true;
    } else if (filled != nullptr && makes_dense_gradient(step, call)) {
      ++tables[filled->sizes].count;
    } else if (!call.is_backward && sequence_of(step, call) >= 0) {
      for (const Operand& operand : call.op->operands) tables[operand.sizes].has_other_use = true;
    }
  }
  std::erase_if(tables, [](const auto& entry) {
    return entry.first.size() != 2 || !entry.second.is_sparsely_used(entry.first[0]);
  });
  return tables;
}

// What else the step does to a table's gradient.
struct Handling {
  bool takes_norms = false;
  bool scales = false;  // In SGD, that is momentum, whose sparse buffer would grow without end.
};

std::string way_to_be_sparse(const std::string& optimizer, const Handling& handling) {
  const bool keeps_optimizer = optimizer == "Adagrad" || (optimizer == "SGD" && !handling.scales);
  const std::string update =
      keeps_optimizer
          ? fmt::format(". {} takes their gradients as they are, if it gives them no weight_decay.",
                        optimizer)
      : optimizer == "SGD" ? ", and give them an SGD of their own, with no momentum or "
                             "weight_decay, so results change."
                           : ", and give them to a torch.optim.SparseAdam of their own. Rows that "
                             "a step does not use then stay as they are, so results change.";
  return fmt::format(
      "make the tables with sparse=True, which a bag allows unless its mode is max{}{}", update,
      handling.takes_norms ? " Leave them out of clip_grad_norm_." : "");
}

std::vector<Lead> dense_table_update(const Program& program, const Unclaimed&) {
  const Step* step = step_with_operators(program);
  // NCCL cannot add sparse gradients up.
  const auto communicates = [](const StepWork& work) {
    return work.kernel != nullptr && work.kernel->library == "NCCL";
  };
  if (step == nullptr || std::ranges::any_of(step->work, communicates)) return {};
  const std::map<Shape, Tables> tables = sparsely_used_tables(*step);
  if (tables.empty()) return {};
  Avoidable fix;
  std::map<std::string, double> time_by_module;
  Handling handling;
  for (const OpCall& call : step->operators.calls) {
    double bytes = 0;
    double in_tables = 0;
    for (const Operand& operand : call.op->operands) {
      bytes += bytes_of(operand);
      in_tables += tables.contains(operand.sizes) ? bytes_of(operand) : 0;
    }
    if (makes_dense_gradient(*step, call))
      fix.dropped.insert(call.places.begin(), call.places.end());
    if (in_tables == 0 || lookup_of(*step, call) != nullptr) continue;
    shorten_to(*step, call, step->time_of(call) * (1 - in_tables / bytes), fix);
    if (2 * in_tables > bytes) fix.dropped.insert(call.places.begin() + 1, call.places.end());
    handling.takes_norms = handling.takes_norms || has_in_name(*call.op, {"norm"});
    handling.scales = handling.scales || has_in_name(*call.op, {"mul_"});
    if (const Origin& origin = step->work[call.places[0]].origin; !origin.is_backward)
      time_by_module[origin.module] += step->time_of(call);
  }
  const auto costliest =
      std::ranges::max_element(time_by_module, {}, [](const auto& entry) { return entry.second; });
  const std::string optimizer = costliest == time_by_module.end() ? "" : costliest->first;
  double count = 0;
  double rows = 0;
  double lookups = 0;
  for (const auto& [shape, alike] : tables) {
    count += alike.count;
    rows += alike.count * static_cast<double>(shape[0]);
    lookups += alike.lookups;
  }
  fix.added_calls = count * (optimizer == "SGD" ? kCallsOfPlainUpdate : kCallsOfStatefulUpdate);
  fix.main_place = tables.rbegin()->second.first_lookup->places[0];
  std::optional<Lead> lead =
      about_step(*step, fix, "every row of a table is updated, and few were used");
  if (!lead) return {};
  if (lead->finding.gain->factor() < kWorthwhile) lead->finding.severity = Severity::kNote;
  lead->finding.evidence[0] += fmt::format(
      " It looks up at most {} of the {} rows in {}, but the gradient and the update go over all "
      "of them, for {}.",
      format_quantity(lookups), format_quantity(rows),
      format_count(static_cast<std::uint64_t>(count), "table"), format_time(fix.time_around));
  lead->finding.fix = way_to_be_sparse(optimizer, handling);
  return {*lead};
}

}  // namespace

const ProgramRule kDenseTableUpdate{
    .id = "dense-table-update", .check = dense_table_update, .is_about_the_step = true};

}  // namespace bwprobe::rules
