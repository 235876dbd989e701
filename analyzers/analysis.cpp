#include "analyzers/analysis.h"

#include "analyzers/compare/slowdown.h"
#include "analyzers/judgement/checked_numbers.h"
#include "analyzers/judgement/gaps.h"
#include "analyzers/judgement/kernel_findings.h"
#include "analyzers/judgement/kernel_gaps.h"
#include "analyzers/judgement/plan.h"
#include "analyzers/judgement/ranking.h"
#include "analyzers/rules/registry.h"
#include "analyzers/scope/waiting_kernels.h"
#include "analyzers/step/following.h"
#include "analyzers/step/tuning.h"
#include "analyzers/summary/blame.h"
#include "analyzers/summary/kernel_rows.h"
#include "analyzers/summary/step_account.h"
#include "analyzers/summary/time_breakdown.h"
#include "analyzers/summary/work_counts.h"
#include "capture/capture_file.h"

namespace bwprobe {
namespace {

enum class Rules : bool { kAll, kAboutTheStep };

std::vector<rules::Lead> run_program_rules(const Program& program, Rules which) {
  std::vector<rules::Lead> leads;
  rules::Unclaimed unclaimed{program.claims};
  // A figure in the wrong unit says nothing of its span.
  std::erase_if(unclaimed.claims, [](const Claim* claim) { return claim->slip != 1; });
  for (const rules::ProgramRule* rule : rules::registry().program_rules) {
    if (which == Rules::kAboutTheStep && !rule->is_about_the_step) continue;
    std::set<const SpanFacts*> explained;
    for (rules::Lead& lead : rule->check(program, unclaimed)) {
      lead.finding.id = rule->id;
      for (const rules::Correction& correction : lead.corrections)
        explained.insert(correction.claim->facts);
      explained.insert(lead.explained_spans.begin(), lead.explained_spans.end());
      for (const auto& [work, saved] : lead.saves) unclaimed.avoided_work.insert(work);
      leads.push_back(std::move(lead));
    }
    std::erase_if(unclaimed.claims,
                  [&](const Claim* claim) { return explained.contains(claim->facts); });
  }
  return leads;
}

// The report's step is the first process's. The others' only add their findings.
void add_other_steps(const Analysis& analysis, const Scope& scope, Diagnosis& diagnosis) {
  for (const Repeats& repeats : distinct_steps(scope, analysis.spans())) {
    if (repeats.index == &analysis.spans()[0]) continue;
    const Program other{scope, {}, find_step(analysis.capture(), scope, *repeats.index)};
    for (rules::Lead& lead : run_program_rules(other, Rules::kAboutTheStep))
      diagnosis.findings.push_back(std::move(lead.finding));
  }
}

// Their rows, and the findings of those that no finding about the program has explained.
void add_kernels(const Program& program, const std::vector<rules::Lead>& leads,
                 Diagnosis& diagnosis) {
  std::map<const KernelProfile*, const Finding*> explained;
  for (const rules::Lead& lead : leads) {
    if (program.selection->accepts(lead.finding)) continue;
    for (const KernelProfile* kernel : lead.explains) explained.emplace(kernel, &lead.finding);
  }
  std::map<const KernelProfile*, Blame> blames = blame_kernels(program, leads);
  std::vector<const KernelProfile*> others = program.kernels;
  std::erase_if(others, [&](const KernelProfile* kernel) { return explained.contains(kernel); });
  const KernelCauses causes = find_causes(program, others);
  std::ranges::copy(causes.ignored, std::back_inserter(diagnosis.findings));
  // Backward's launches have no Python stack, but the step has worked out their lines.
  std::map<const KernelProfile*, std::optional<Location>> lines_in_step;
  for (const StepWork& work :
       program.step ? std::span(program.step->work) : std::span<const StepWork>()) {
    if (work.origin.is_backward) lines_in_step.emplace(work.kernel, work.origin.line);
  }
  std::set<std::string> accounted;
  for (const KernelProfile* kernel : program.kernels) {
    const auto lead = explained.find(kernel);
    const auto own = causes.main.find(kernel);
    const KernelCause* cause = own == causes.main.end() ? nullptr : &own->second;
    KernelRow& row =
        diagnosis.kernels.emplace_back(kernel_row(program, *kernel,
                                                  lead != explained.end() ? lead->second
                                                  : cause != nullptr      ? &cause->finding
                                                                          : nullptr));
    // One launch shape speaks for a kernel. A library has one template for many operations.
    if (row.shows_account &&
        !accounted.insert(kernel->library.empty() ? bare_name(kernel->name) : kernel->signature)
             .second) {
      row.shows_account = false;
      row.evidence.clear();
    }
    if (!row.location || !row.location->has_line())
      row.location = lines_in_step[kernel] ? lines_in_step[kernel] : row.location;
    Blame& blame = blames[kernel];
    row.findings = std::move(blame.findings);
    if (blame.lost_time > row.lost_time.value_or(0))
      row.lost_time = std::min(blame.lost_time, row.total_time);
    if (cause == nullptr) continue;
    row.findings.insert(key_of(cause->finding));
    if (cause->is_worth_reporting) {
      diagnosis.findings.push_back(cause->finding);
    } else if (row.verdict == Verdict::kSlow && !program.selection->accepts(cause->finding)) {
      // Or the table would name a fault that the findings lack, and not say why.
      const bool is_outdone = program.sweep_of(*kernel) != nullptr && !row.has_best_block;
      row.verdict_text += is_outdone ? " (not the best block)" : " (minor)";
    }
  }
}

Program program_of(const Analysis& analysis, const Selection& selection) {
  Program program{analysis.scope_of(selection)};
  // What the host wastes belongs to no one kernel.
  if (selection.is_kernel || analysis.spans().empty()) return program;
  for (const SpanIndex& index : analysis.spans())
    std::ranges::move(hot_regions(program, index), std::back_inserter(program.regions));
  program.step = find_step(analysis.capture(), program, analysis.spans()[0]);
  return program;
}

std::vector<GpuSummary> summarize_gpus(const Scope& scope) {
  std::vector<GpuSummary> gpus;
  for (const Timeline* timeline : scope.timelines) {
    for (const Device& device : timeline->process->devices) {
      if (std::ranges::count(gpus, device.name, &GpuSummary::name) > 0) continue;
      const CeilingModel ceilings = timeline->ceilings(device);
      gpus.push_back(
          {device.name, device.peak_bandwidth(),
           ceilings.measured() != nullptr ? std::optional(ceilings.dram(0.5)) : std::nullopt,
           ceilings.measured() != nullptr ? ceilings.measured()->capped_clock_khz : 0});
    }
  }
  return gpus;
}

}  // namespace

Analysis::Analysis(const Capture& capture, TimerSearch for_timers) : capture_(capture) {
  const Crowding crowding(capture);
  for (const Process& process : capture.processes) {
    const Timeline& timeline = timelines_.emplace_back(capture, process, crowding);
    std::vector<KernelProfile>& profiles = profiles_.emplace_back();
    profiles.reserve(timeline.kernels.groups.size());
    for (const KernelOperator& called_in : operators_of_kernels(timeline))
      profiles.emplace_back(timeline, timeline.kernels.groups[profiles.size()], called_in);
    need_company_.merge(kernels_that_need_company(spans_.emplace_back(timeline, profiles)));
  }
  audit_.emplace(capture.output, spans_, for_timers);
  const Selection everything;
  tuning_ends_ = find_tuning(scope_of(everything), spans_);
}

Diagnosis Analysis::diagnose(const Selection& selection) const {
  const Program program = program_of(*this, selection);
  const bool is_whole = !has_holes(capture_);
  const std::vector<rules::Lead> leads =
      is_whole ? run_program_rules(program, Rules::kAll) : std::vector<rules::Lead>();
  Diagnosis diagnosis{capture_.recording, summarize_gpus(program), break_down_time(program)};
  for (const rules::Lead& lead : leads) diagnosis.findings.push_back(lead.finding);
  if (is_whole && !selection.is_kernel && spans_.size() > 1)
    add_other_steps(*this, program, diagnosis);
  add_kernels(program, leads, diagnosis);
  for (Finding& finding : diagnosis.findings) mark_if_accepted(finding, selection.accepted);
  if (spans_.size() > 1) diagnosis.kernels = combined(std::move(diagnosis.kernels));
  diagnosis.findings = ranked(std::move(diagnosis.findings));
  add_step_gains(program, diagnosis.findings);
  diagnosis.findings = ranked(std::move(diagnosis.findings));
  diagnosis.gaps = find_gaps(capture_, program);
  diagnosis.why_unchecked = why_unchecked(capture_, program);
  diagnosis.lacks_work = std::ranges::any_of(capture_.losses, &Loss::hides_work);
  if (is_whole) {
    diagnosis.numbers = check_numbers(program, leads);
    diagnosis.has_untraced_timer = !untraced_figure(program).empty();
    diagnosis.step = account_for_step(program, leads);
    diagnosis.elapsed = account_for_elapsed_time(program);
  }
  std::tie(diagnosis.work, diagnosis.interruptions) = count_work(program);
  if (!capture_.processes.empty()) diagnosis.libraries = capture_.processes[0].libraries;
  return diagnosis;
}

Diagnosis merge(std::vector<Diagnosis> parts) {
  Diagnosis all = std::move(parts.at(0));
  const auto append = [](auto& to, auto& from) { std::ranges::move(from, std::back_inserter(to)); };
  for (Diagnosis& part : std::span(parts).subspan(1)) {
    if (!all.recording.failed() && part.recording.failed()) all.recording = part.recording;
    std::erase_if(part.gpus, [&](const GpuSummary& gpu) {
      return std::ranges::count(all.gpus, gpu.name, &GpuSummary::name) > 0;
    });
    std::erase_if(part.gaps, [&](const Gap& gap) {
      return std::ranges::count(all.gaps, gap.what, &Gap::what) > 0;
    });
    if (all.why_unchecked.empty() || part.lacks_work) all.why_unchecked = part.why_unchecked;
    all.lacks_work = all.lacks_work || part.lacks_work;
    if (part.elapsed.idle_share() > all.elapsed.idle_share()) all.elapsed = part.elapsed;
    all.has_untraced_timer = all.has_untraced_timer || part.has_untraced_timer;
    all.work = all.work + part.work;
    all.interruptions = all.interruptions + part.interruptions;
    append(all.gpus, part.gpus);
    append(all.gaps, part.gaps);
    append(all.kernels, part.kernels);
    append(all.numbers, part.numbers);
    append(all.findings, part.findings);
    all.time = all.time + part.time;
  }
  if (parts.size() > 1) all.kernels = combined(std::move(all.kernels));
  all.findings = ranked(std::move(all.findings));
  return all;
}

std::vector<std::string> finding_ids() {
  std::vector<std::string> ids;
  for (const rules::ProgramRule* rule : rules::registry().program_rules) ids.push_back(rule->id);
  for (const rules::KernelRule* rule : rules::registry().kernel_rules) ids.push_back(rule->id);
  ids.insert(ids.end(), {kMoreSectors, kMoreBytes, kSlower});
  return ids;
}

}  // namespace bwprobe
