#include "analyzers/judgement/gaps.h"

#include <fmt/ranges.h>

#include "analyzers/judgement/checked_numbers.h"
#include "analyzers/judgement/kernel_gaps.h"
#include "analyzers/judgement/unrecorded_work.h"
#include "analyzers/kernels/long_launches.h"
#include "analyzers/rules/registry.h"
#include "analyzers/step/step.h"
#include "text/units.h"

namespace bwprobe {
namespace {

std::string cost_of(View view, const Capture& capture) {
  const bool has_counters = !capture.counter_samples.empty();
  const bool has_addresses = !capture.address_samples.empty();
  if (view == View::kTimeline) return "";
  if (!has_counters && !has_addresses) return "no kernel's accesses or launch shape were checked";
  return fmt::format("no {}, and no full check for {}",
                     view == View::kCounters
                         ? "DRAM throughput, achieved occupancy or limit other than memory"
                         : "source lines or access patterns",
                     fmt::join(rules::ids_that_need(view), ", "));
}

void add_step_gap(const Program& program, std::vector<Gap>& gaps) {
  const Step* step = program.step.get();
  if (step == nullptr || step->flow || step->share < kShareThatMatters ||
      !is_worth_following(program, step->repeats))
    return;
  const char* obstacle = obstacle_to_following(program, step->repeats);
  gaps.push_back(
      {fmt::format("the step's bytes were not followed{}{}", obstacle == nullptr ? "" : ", as ",
                   obstacle == nullptr ? "" : obstacle),
       "what passes between its kernels was not checked", ""});
}

void add_long_launch_gap(const Program& program, std::vector<Gap>& gaps) {
  const Step* step = program.step.get();
  if (step == nullptr || !step->flow || step->share < kShareThatMatters) return;
  if (std::ranges::any_of(step->work, [](const StepWork& work) {
        return work.kernel != nullptr && work.kernel->group->time > kLongLaunch &&
               !work.kernel->in_operator.work;
      }))
    gaps.push_back({fmt::format("the bytes of the step's launches of over {} were not followed",
                                format_time(kLongLaunch)),
                    "what passes between them and other kernels was not checked", ""});
}

void add_operator_gap(const Program& program, std::vector<Gap>& gaps) {
  const Step* step = program.step.get();
  if (step == nullptr || !step->is_main_work() || step->timeline().process->tensor_ops.empty())
    return;
  double unseen = 0;
  for (std::size_t place = 0; place < step->work.size(); ++place) {
    const StepWork& work = step->work[place];
    if (work.kernel != nullptr && work.kernel->in_operator.call != nullptr &&
        step->op_at(place) == nullptr && work.work->call->kind == CallKind::kLaunch)
      unseen += work.time;
  }
  if (2 * unseen > step->time)
    gaps.push_back({"the step's operators were not seen",
                    "their types, shapes and layouts were not checked", "record more steps"});
}

bool reads_events_in_graphs(const Timeline* timeline) {
  std::set<std::uint64_t> events;
  return std::ranges::any_of(timeline->process->calls, [&](const Call& call) {
    if (call.kind == CallKind::kEventInGraph) events.insert(call.object);
    return call.kind == CallKind::kEventElapsed &&
           (events.contains(call.object) || events.contains(call.other));
  });
}

void add_toolkit_gaps(const Scope& scope, std::vector<Gap>& gaps) {
  const std::string remedy = "build bwprobe with a CUDA Toolkit as new as the driver";
  if (std::ranges::any_of(scope.timelines, &Timeline::may_lack_event_timers)) {
    gaps.push_back({"this build of bwprobe cannot see the event timers of CUDA 12.8 and later",
                    "if the program uses them, their figures are unchecked or may be traced to "
                    "the wrong timer",
                    remedy});
  }
  if (std::ranges::any_of(scope.claims, &SpanFacts::may_have_waited, &Claim::facts)) {
    gaps.push_back({"this build of bwprobe cannot see the cudaDeviceSynchronize of CUDA 13",
                    "host timers are not confirmed: they may start too early, or not wait at all",
                    remedy});
  }
}

}  // namespace

std::vector<Gap> find_gaps(const Capture& capture, const Program& program) {
  std::vector<Gap> gaps;
  if (capture.recording.is_cut_short())
    gaps.push_back({"the program " + describe_ending(capture.recording),
                    "only what it did until then was checked", ""});
  bool sampling_failed = false;
  for (const Loss& loss : capture.losses) {
    if (loss.is_side_effect) {
      gaps.push_back({loss.what, "", loss.remedy});
      continue;
    }
    const bool is_total = loss.view == View::kCounters ? capture.counter_samples.empty()
                                                       : capture.address_samples.empty();
    gaps.push_back({fmt::format("{}: {}", name_of(loss.view), loss.what),
                    is_total ? cost_of(loss.view, capture) : "", loss.remedy});
    sampling_failed = sampling_failed || loss.view != View::kTimeline;
  }
  for (const View view : {View::kCounters, View::kAddresses}) {
    if (capture.recording.asked_for(view)) continue;
    gaps.push_back({fmt::format("{}: not asked for", name_of(view)), cost_of(view, capture),
                    fmt::format("add {} to --collect", name_of(view))});
    sampling_failed = true;
  }
  for (const Ceilings& ceilings : capture.ceilings) {
    if (ceilings.doubt.empty()) continue;
    gaps.push_back({"while the ceilings were measured, " + ceilings.doubt,
                    "verdicts and gains assume a healthy GPU's ceilings, and times may be too long",
                    "record again when the GPU is free and cool"});
  }
  if (program.selection->is_kernel && program.selection->is_users)
    gaps.push_back({"only the kernels that match --kernel were looked at",
                    "no check of copies, allocations, launch overhead, traffic between kernels or "
                    "flushes inside timers",
                    ""});
  if (!program.audit->is_complete())
    gaps.push_back({"the program timed or printed too much to trace it all",
                    "some figures were not checked", ""});
  if (std::ranges::any_of(program.timelines, reads_events_in_graphs))
    gaps.push_back({"the program times with events that a graph records",
                    "the figures from those events are not among the checked ones",
                    "record the events around the graph's launch"});
  if (const std::string figure = untraced_figure(program); !figure.empty())
    gaps.push_back(
        {fmt::format("the program printed \"{}\", which fits none of its timers", figure),
         "that figure is not confirmed", "check its unit, and what it is divided by"});
  if (const UnrecordedWork unrecorded = unrecorded_work_in(program); unrecorded.is_noticeable())
    gaps.push_back({unrecorded.describe(), "that work was not checked", ""});
  add_toolkit_gaps(program, gaps);
  add_operator_gap(program, gaps);
  add_kernel_gaps(capture, program, sampling_failed, gaps);
  if (!capture.address_samples.empty()) add_step_gap(program, gaps);
  add_long_launch_gap(program, gaps);
  return gaps;
}

}  // namespace bwprobe
