#pragma once

#include <deque>
#include <vector>

#include "analyzers/chart/chart.h"
#include "analyzers/diagnosis.h"
#include "analyzers/scope/scope.h"

namespace bwprobe {

// A capture, analysed once, from which any selection can be diagnosed. It points into the capture.
class Analysis {
 public:
  // A quick search for the timers is enough to plan a replay, but not for a report.
  explicit Analysis(const Capture& capture, TimerSearch for_timers = TimerSearch::kThorough);

  [[nodiscard]] Diagnosis diagnose(const Selection& selection = {}) const;
  // `diagnosis` is that of the same selection.
  [[nodiscard]] Chart chart(const Diagnosis& diagnosis, const Selection& selection = {}) const;

  // The launches that a view should sample for this selection, given what the capture holds so
  // far. None if that view could not change the answer.
  [[nodiscard]] std::vector<LaunchKey> sampling_plan(View view,
                                                     const Selection& selection = {}) const;

  // For one of a scope's kernels.
  [[nodiscard]] PlaceInProgram place_in_program(const KernelProfile& kernel) const;

  [[nodiscard]] Scope scope_of(const Selection& selection) const;
  [[nodiscard]] const Capture& capture() const { return capture_; }
  // One for each process.
  [[nodiscard]] const std::deque<SpanIndex>& spans() const { return spans_; }
  [[nodiscard]] const std::set<const KernelProfile*>& need_company() const { return need_company_; }

 private:
  const Capture& capture_;
  std::deque<Timeline> timelines_;
  std::deque<std::vector<KernelProfile>> profiles_;
  std::deque<SpanIndex> spans_;
  std::set<const KernelProfile*> need_company_;
  std::optional<TimingAudit> audit_;
};

// One diagnosis for several captures, such as those of a job's ranks. What they share is said once.
Diagnosis merge(std::vector<Diagnosis> parts);

// Every finding's id, in order of precedence, then those that only a comparison has.
std::vector<std::string> finding_ids();

}  // namespace bwprobe
