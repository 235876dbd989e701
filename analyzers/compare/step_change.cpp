#include "analyzers/compare/step_change.h"

#include <fmt/ranges.h>

#include <cmath>

#include "analyzers/compare/matcher.h"
#include "text/names.h"
#include "text/units.h"

namespace bwprobe {
namespace {

// The steps of one run agree better than two runs do, so these come on top of their spread.
constexpr double kGpuNoise = 0.03;
constexpr double kNoiseNs = 1000;
// However single steps scatter, their medians do not.
constexpr double kMostSpread = 0.5;
// Of the time for which the GPU waits for the host, which other jobs on the machine slow down.
constexpr double kHostNoise = 0.25;
constexpr double kHostNoiseWithSameCalls = 1;

// Warm-up steps may count on one side, and not on the other.
constexpr double kAlike = 1.25;
constexpr double kWarmUps = 2;
constexpr double kMostOfProgram = 0.9;

constexpr double kShareWorthNaming = 0.1;
constexpr std::size_t kMostNamed = 3;

struct Part {
  std::string module;
  Location location;
  std::string operation;  // Its only one; empty if it has several.
  StepFigures figures;
};

void add(StepFigures& figures, const StepRow& row, std::uint64_t repeats) {
  figures.gpu_time += static_cast<double>(repeats) * row.time;
  figures.calls += repeats * row.calls;
  if (row.bytes)
    figures.bytes = figures.bytes.value_or(0) + static_cast<double>(repeats) * *row.bytes;
  figures.has_unseen_bytes = figures.has_unseen_bytes || row.has_unseen_bytes;
}

StepFigures figures_of(const StepAccount& step, std::uint64_t repeats) {
  StepFigures figures{static_cast<double>(repeats) * step.typical_time};
  for (const StepRow& row : step.rows) add(figures, row, repeats);
  figures.untimed_time = static_cast<double>(repeats) * step.untimed_time;
  if (step.bytes) figures.bytes = static_cast<double>(repeats) * *step.bytes;
  return figures;
}

std::vector<Part> parts_of(const StepAccount& step, std::uint64_t repeats) {
  std::vector<Part> parts;
  std::map<std::tuple<std::string, std::string, std::uint32_t>, std::size_t> index_of;
  for (const StepRow& row : step.rows) {
    const Location at = row.module.empty() ? row.location.value_or(Location{}) : Location{};
    const std::string operation = row.operations.size() == 1 ? row.operations[0].first : "";
    const std::string& owner = row.module.empty() && !row.location ? operation : row.module;
    const auto [entry, is_new] =
        index_of.try_emplace({owner, at.has_line() ? at.file : at.function, at.line}, parts.size());
    if (is_new) parts.push_back({row.module, at, operation});
    if (parts[entry->second].operation != operation) parts[entry->second].operation.clear();
    add(parts[entry->second].figures, row, repeats);
  }
  return parts;
}

std::string module_or_line(const Part& part) {
  const Location& at = part.location;
  if (!part.module.empty()) return part.module;
  if (at.has_line()) return short_place(at);
  return at.function.empty() ? part.operation : shorten(at.function);
}

std::string name_of(const Part& part) {
  if (!part.module.empty() || part.operation.empty() || !part.location.has_line())
    return module_or_line(part);
  return fmt::format("{} ({})", part.operation, module_or_line(part));
}

std::vector<PartChange> pair_parts(const std::vector<Part>& before,
                                   const std::vector<Part>& after) {
  Matcher<Part> matcher{addresses_of(before), addresses_of(after)};
  const auto by_text = [](const Part& part) {
    return part.location.text.empty() ? module_or_line(part) : part.location.text;
  };
  // A line's number moves with every edit above it, and its text with an edit of its own.
  matcher.match([&](const Part& part) { return module_or_line(part) + by_text(part); }, any_number);
  matcher.match(by_text, one_each);
  matcher.match(module_or_line, one_each);
  std::vector<PartChange> changes;
  changes.reserve(before.size() + after.size());
  for (const auto& [was, is] : matcher.pairs)
    changes.push_back({name_of(*is), was->figures, is->figures});
  for (const Part* was : matcher.before) changes.push_back({name_of(*was), was->figures});
  for (const Part* is : matcher.after)
    changes.push_back({.name = name_of(*is), .after = is->figures});
  std::ranges::stable_sort(changes, std::greater(),
                           [](const PartChange& change) { return std::abs(change.time_added()); });
  return changes;
}

// Either it repeats as often, or it does as much: only the number of iterations was changed.
bool is_same_step(const StepAccount& before, const StepAccount& after) {
  const auto are_alike = [](double a, double b, double slack) {
    return std::max(a, b) <= kAlike * std::min(a, b) + slack;
  };
  const StepFigures was = figures_of(before, 1);
  const StepFigures is = figures_of(after, 1);
  return are_alike(static_cast<double>(before.repeats), static_cast<double>(after.repeats),
                   kWarmUps) ||
         (was.calls == is.calls && are_alike(was.gpu_time, is.gpu_time, 0));
}

// Below 0, its work overlaps.
double idle_time(const StepFigures& step) {
  return step.time - (step.gpu_time - step.untimed_time);
}
double waiting_time(const StepFigures& step) { return std::max(idle_time(step), 0.0); }
double overlapped_time(const StepFigures& step) { return std::max(-idle_time(step), 0.0); }

// Of the GPU's idle time. The program's own code is steadier than its calls to the driver.
double share_of_host_work(const ElapsedAccount& account) {
  const double time = time_in(account.rows, Mechanism::kHostComputes);
  return std::min(time / std::max(account.time * account.idle_share(), 1.0), 1.0);
}

std::string listed(std::vector<std::string> names) {
  if (names.size() > kMostNamed) {
    names[kMostNamed - 1] = fmt::format("{} more", names.size() - kMostNamed + 1);
    names.resize(kMostNamed);
  }
  const std::string last = names.back();
  names.pop_back();
  return names.empty() ? last : fmt::format("{} and {}", fmt::join(names, ", "), last);
}

struct Cause {
  double time_added;
  std::string clause;
};

std::string more_or_less(double time_added) {
  return format_time(std::abs(time_added)) + (time_added > 0 ? " more" : " less");
}

// Work that is on one side only has mostly taken the place of the other side's.
std::optional<Cause> unpaired_work(const std::vector<PartChange>& parts) {
  std::vector<std::string> gone;
  std::vector<std::string> added;
  double time = 0;
  for (const PartChange& part : parts) {
    if (part.before && part.after) continue;
    (part.after ? added : gone).push_back(part.name);
    time += part.time_added();
  }
  if (gone.empty() && added.empty()) return std::nullopt;
  if (added.empty())
    return Cause{time,
                 fmt::format("leaving out {} saves {}", listed(gone), format_time(std::abs(time)))};
  if (gone.empty())
    return Cause{time, fmt::format("adding {} costs {}", listed(added), format_time(time))};
  return Cause{time, fmt::format("running {} in place of {} takes {}", listed(added), listed(gone),
                                 more_or_less(time))};
}

}  // namespace

std::optional<StepChange> compare_steps(const Diagnosis& before, const Diagnosis& after) {
  if (!before.step || !after.step || !before.step->matters() || !after.step->matters())
    return std::nullopt;
  const StepAccount& was = *before.step;
  const StepAccount& is = *after.step;
  StepChange change{.is_of_whole_loop = !is_same_step(was, is)};
  // Of a very long loop, the repeats are only a part.
  if (change.is_of_whole_loop &&
      std::min(was.share_of_kernel_time, is.share_of_kernel_time) < kMostOfProgram)
    return std::nullopt;
  const std::uint64_t old_repeats = change.is_of_whole_loop ? was.repeats : 1;
  const std::uint64_t new_repeats = change.is_of_whole_loop ? is.repeats : 1;
  change.before = figures_of(was, old_repeats);
  change.after = figures_of(is, new_repeats);
  change.parts = pair_parts(parts_of(was, old_repeats), parts_of(is, new_repeats));

  const auto noise_of = [&](double StepFigures::*time) {
    return (kGpuNoise + std::min(was.spread + is.spread, kMostSpread)) *
               std::min(change.before.*time, change.after.*time) +
           kNoiseNs;
  };
  const double in_host_work =
      std::min(share_of_host_work(before.elapsed), share_of_host_work(after.elapsed));
  const double host_noise =
      (before.work == after.work ? std::lerp(kHostNoiseWithSameCalls, kHostNoise, in_host_work)
                                 : kHostNoise) *
      std::min(waiting_time(change.before), waiting_time(change.after));
  change.trend =
      trend_of(change.before.time, change.after.time, noise_of(&StepFigures::time) + host_noise);
  change.gpu_trend =
      trend_of(change.before.gpu_time, change.after.gpu_time, noise_of(&StepFigures::gpu_time));
  return change;
}

std::string causes_of(const StepChange& step) {
  std::vector<Cause> causes;
  for (const PartChange& part : step.parts) {
    if (part.before && part.after)
      causes.push_back({part.time_added(),
                        fmt::format("{} takes {}", part.name, more_or_less(part.time_added()))});
  }
  if (std::optional<Cause> cause = unpaired_work(step.parts)) causes.push_back(std::move(*cause));
  const double waiting = waiting_time(step.after) - waiting_time(step.before);
  causes.push_back({waiting, "the GPU waits " + more_or_less(waiting)});
  const double overlap = overlapped_time(step.after) - overlapped_time(step.before);
  causes.push_back({-overlap, fmt::format("{} of its work overlaps", more_or_less(overlap))});
  const double untimed = step.after.untimed_time - step.before.untimed_time;
  causes.push_back(
      {-untimed, fmt::format("{} of its work is outside the timer", more_or_less(untimed))});

  const double whole = step.after.time - step.before.time;
  const auto share = [&](const Cause& cause) { return cause.time_added / whole; };
  std::ranges::stable_sort(causes, std::greater(), share);
  std::vector<std::string> clauses;
  for (const Cause& cause : causes) {
    if (clauses.size() < kMostNamed && share(cause) >= kShareWorthNaming)
      clauses.push_back(cause.clause);
  }
  if (clauses.empty()) return "no one line or module has a tenth of the change";
  if (clauses.size() > 1) clauses.back() = "and " + clauses.back();
  if (share(causes.back()) <= -kShareWorthNaming)
    clauses.push_back("although " + causes.back().clause);
  return fmt::format("{}", fmt::join(clauses, ", "));
}

}  // namespace bwprobe
