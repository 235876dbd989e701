#include "analyzers/summary/step_account.h"

#include "analyzers/step/step.h"

namespace bwprobe {
namespace {

void total_operations(StepRow& row) {
  std::map<std::string, double> times;
  for (const auto& [operation, time] : row.operations) times[operation] += time;
  row.operations.assign(times.begin(), times.end());
  std::ranges::stable_sort(row.operations, std::greater(),
                           [](const auto& entry) { return entry.second; });
}

}  // namespace

std::optional<StepAccount> account_for_step(const Scope& scope,
                                            const std::vector<rules::Lead>& leads) {
  if (!scope.step) return std::nullopt;
  const Step& step = *scope.step;
  std::map<const Work*, double> saved;
  for (const rules::Lead& lead : leads) {
    if (lead.finding.is_certain && !scope.selection->accepts(lead.finding))
      saved.insert(lead.saves.begin(), lead.saves.end());
  }

  StepAccount account{step.repeats.count(), step.time, step.share};
  std::map<std::pair<std::string, bool>, std::size_t> index_of;
  std::set<std::string_view> kernels;
  for (std::size_t place = 0; place < step.work.size(); ++place) {
    const StepWork& work = step.work[place];
    const Origin& origin = work.origin;
    const auto [entry, is_new] =
        index_of.try_emplace({owner_of(origin), origin.is_backward}, account.rows.size());
    if (is_new)
      account.rows.push_back({origin.module, origin.line, origin.model, origin.is_backward});
    StepRow& row = account.rows[entry->second];
    ++row.calls;
    row.time += work.time;
    row.avoidable_time += saved[work.work];
    row.operations.emplace_back(work.operation, work.time);
    if (work.kernel != nullptr) kernels.insert(work.kernel->shape().name);
    if (!step.flow) continue;
    row.bytes = row.bytes.value_or(0) + step.flow->nodes[place].moved();
    row.has_unseen_bytes = row.has_unseen_bytes || !step.flow->nodes[place].is_seen();
  }
  account.kernels = kernels.size();
  std::ranges::for_each(account.rows, total_operations);
  std::ranges::stable_sort(account.rows, std::greater(), &StepRow::time);
  return account;
}

}  // namespace bwprobe
