#include "analyzers/summary/step_account.h"

#include "analyzers/step/step.h"
#include "analyzers/summary/handovers.h"
#include "analyzers/summary/operation_rows.h"

namespace bwprobe {
namespace {

void total_operations(StepRow& row) {
  std::map<std::string, double> times;
  for (const auto& [operation, time] : row.operations) times[operation] += time;
  row.operations.assign(times.begin(), times.end());
  std::ranges::stable_sort(row.operations, std::greater(),
                           [](const auto& entry) { return entry.second; });
}

// Empty unless they are known for all its work.
std::vector<double> bytes_by_place(const Step& step) {
  std::vector<double> bytes;
  for (std::size_t place = 0; place < step.work.size(); ++place) {
    const KernelProfile* kernel = step.work[place].kernel;
    if (!step.flow && (kernel == nullptr || !kernel->traffic)) return {};
    bytes.push_back(step.flow ? step.flow->nodes[place].moved() : kernel->traffic->useful.total());
  }
  return bytes;
}

void add_pace(const Program& program, const Step& step, StepAccount& account) {
  account.typical_time = step.pace.typical;
  account.shortest = step.pace.shortest;
  account.longest = step.pace.longest;
  account.steps_in_a_run = step.repeats.steps_in_a_run;
  account.time_between_runs = step.pace.between_runs;
  account.tuning_kernels = program.tuned_kernels.size();
  for (const KernelProfile* kernel : program.tuned_kernels)
    account.tuning_time += static_cast<double>(kernel->group->total);
  if (step.pace.slow_steps.empty()) return;
  account.slow_steps = step.pace.slow_steps.size();
  const IntervalSet slow(step.pace.slow_steps);
  std::vector<const Work*> work;
  for (const Work& one : step.timeline().work) {
    if (one.ran() && slow.contains(one.gpu_start)) work.push_back(&one);
  }
  account.slow = account_for_host(step.timeline(), {slow, work}).summary();
}

}  // namespace

ElapsedAccount account_for_elapsed_time(const Program& program) {
  std::map<const Timeline*, const HotRegion*> longest;
  for (const HotRegion& region : program.regions) {
    if (region.is_side_show) continue;
    const HotRegion*& kept = longest[&region.timeline()];
    // What lies beside the timers counts only if it is much of the loop.
    if (kept == nullptr || region.account.time > 2 * kept->account.time) kept = &region;
  }
  ElapsedAccount idlest;
  for (const Timeline* timeline : program.timelines) {
    if (longest[timeline] == nullptr) continue;
    ElapsedAccount account = longest[timeline]->account.summary();
    if (idlest.time == 0 || account.idle_share() > idlest.idle_share()) idlest = std::move(account);
  }
  return idlest;
}

std::optional<StepAccount> account_for_step(const Program& program,
                                            const std::vector<rules::Lead>& leads) {
  if (!program.step) return std::nullopt;
  const Step& step = *program.step;
  std::map<const Work*, double> saved;
  std::set<const Read*> spared;
  for (const rules::Lead& lead : leads) {
    if (!lead.finding.is_certain || program.selection->accepts(lead.finding)) continue;
    saved.insert(lead.saves.begin(), lead.saves.end());
    spared.insert(lead.spared_reads.begin(), lead.spared_reads.end());
  }

  StepAccount account{step.repeats.count(), step.time, step.pace.spread, step.share};
  add_pace(program, step, account);
  std::map<std::pair<std::string, bool>, std::size_t> index_of;
  std::vector<std::size_t> row_of_place;
  std::set<std::string_view> kernels;
  const std::vector<double> bytes = bytes_by_place(step);
  for (std::size_t place = 0; place < step.work.size(); ++place) {
    const StepWork& work = step.work[place];
    const Origin& origin = work.origin;
    const bool has_owner = !origin.module.empty() || origin.line;
    const auto [entry, is_new] = index_of.try_emplace(
        {has_owner ? owner_of(origin) : work.operation, origin.is_backward}, account.rows.size());
    if (is_new)
      account.rows.push_back({origin.module, origin.line, origin.model, origin.is_backward, place});
    row_of_place.push_back(entry->second);
    StepRow& row = account.rows[entry->second];
    ++row.calls;
    if (step.is_partly_timed && !work.is_timed) {
      ++account.untimed_calls;
      account.untimed_time += work.time;
    }
    row.time += work.time;
    row.avoidable_time += saved[work.work];
    row.operations.emplace_back(work.operation, work.time);
    const Process& process = *step.timeline().process;
    for (const KernelRun& run : work.work->kernels(process))
      kernels.insert(process.shapes[run.shape].name);
    if (bytes.empty()) continue;
    row.bytes = row.bytes.value_or(0) + bytes[place];
    account.bytes = account.bytes.value_or(0) + bytes[place];
    if (step.flow && !step.flow->nodes[place].is_seen()) row.has_unseen_bytes = true;
  }
  account.kernels = kernels.size();
  account.operations = operation_rows(step);
  std::ranges::for_each(account.rows, total_operations);
  std::ranges::stable_sort(account.rows, std::greater(), &StepRow::time);
  if (!step.flow) return account;

  std::vector<std::size_t> sorted_index(account.rows.size());
  for (std::size_t i = 0; i < account.rows.size(); ++i)
    sorted_index[row_of_place[account.rows[i].first_place]] = i;
  for (std::size_t& row : row_of_place) row = sorted_index[row];
  account.handovers = handovers_in(step, row_of_place, spared, saved);
  return account;
}

}  // namespace bwprobe
