#include "analyzers/rules/between_kernels.h"

#include <fmt/ranges.h>

#include <utility>

#include "capture/library_code.h"

namespace bwprobe::rules {
namespace {

constexpr double kShareWorthANote = 0.02;

// Where the host barely keeps up, a little less work for the GPU gains nothing in a slower run.
double saving_with_slower_host(const Step& step, StepEdit edit) {
  constexpr double kSlowerHost = 1.3;
  edit.host_growth *= kSlowerHost;
  return step.saving_of(edit) - step.saving_of({.host_growth = kSlowerHost});
}

// The model's line, where the user's only calls the model. Backward's lines are too unsure.
const Location* innermost_line(const Origin& origin) {
  if (origin.is_backward) return nullptr;
  if (origin.model.has_line()) return &origin.model;
  return origin.line && origin.line->has_line() ? &*origin.line : nullptr;
}

// "mul, add (model.py:12), sum (line 13)".
std::string describe(const Step& step, const std::vector<std::size_t>& sequence) {
  std::vector<std::string> parts;
  std::string_view named_file;
  for (std::size_t first = 0, end = 0; first < sequence.size(); first = end) {
    const StepWork& work = step.at(sequence[first]);
    const Location* line = innermost_line(work.origin);
    const auto is_on_line = [&](std::size_t i) {
      const Location* other =
          i < sequence.size() ? innermost_line(step.at(sequence[i]).origin) : nullptr;
      return i < sequence.size() &&
             (other == nullptr || line == nullptr ? other == line : *other == *line);
    };
    while (is_on_line(end) && step.at(sequence[end]).operation == work.operation) ++end;
    std::string& part = parts.emplace_back(work.operation);
    if (end - first > 1) part += fmt::format(" x{}", end - first);
    if (line == nullptr || is_on_line(end)) continue;
    part += std::exchange(named_file, line->file) == line->file
                ? fmt::format(" (line {})", line->line)
                : fmt::format(" ({})", short_place(*line));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

}  // namespace

const Step* followed_step(const Program& program) {
  return program.step && program.step->flow ? program.step.get() : nullptr;
}

void Avoidable::add(const Step& step, const Chain& chain) {
  for (const std::size_t place : chain.members)
    saved[place] = step.work[place].time * (1 - chain.fused_time / chain.time);
  bytes += chain.moved - chain.needed;
  time_around += chain.time;
  is_certain = is_certain && chain.is_certain;
  sequences.push_back(chain.members);
  spared_reads.insert(spared_reads.end(), chain.spared_reads.begin(), chain.spared_reads.end());
}

std::optional<Lead> about_step(const Step& step, const Avoidable& avoidable,
                               std::string_view fault) {
  Lead lead{.spared_reads = avoidable.spared_reads};
  double on_gpu = 0;
  for (const auto& [place, time] : avoidable.saved) {
    if (time > 0) lead.saves[step.work[place].work] = time;
    on_gpu += time;
  }
  // Work on other streams may run beside it.
  const double before = std::max(step.time, avoidable.time_around);
  const auto is_too_little = [&](double time) {
    return time < kLeastSavedNs || step.share * time < kShareWorthANote * before;
  };
  if (is_too_little(on_gpu)) return std::nullopt;
  const double saved = std::min(step.saving_of(avoidable), before - step.ceilings().ramp_ns());
  if (is_too_little(saved)) return std::nullopt;

  const StepWork& first = step.work[avoidable.main_place.value_or(avoidable.saved.begin()->first)];
  const Origin& origin = first.origin;
  const bool is_in_one_module = std::ranges::all_of(avoidable.saved, [&](const auto& entry) {
    return step.work[entry.first].origin.module == origin.module;
  });
  const std::string where =
      origin.module.empty() || !is_in_one_module ? "" : " in " + origin.module;
  const bool matters = step.share * avoidable.time_around >= kShareThatMatters * before &&
                       avoidable.time_around >= kWorthwhile * (avoidable.time_around - on_gpu) &&
                       step.share * std::min(saved, saving_with_slower_host(step, avoidable)) >=
                           kShareWorthAWarning * before;
  lead.finding = {
      .severity = matters && avoidable.is_certain ? Severity::kWarning : Severity::kNote,
      .is_certain = avoidable.is_certain,
      .title = fmt::format("{}{}", fault, where),
      .range = step.timeline().ranges[first.work->range].path,
      .module = is_in_one_module ? origin.module : "",
      .location = origin.line,
      .evidence = {fmt::format(
          "Your {} step loses {}{}{}.", format_time(before), format_time(saved), where,
          on_gpu > kNear * saved ? ", beyond which the host would set its pace" : "")},
      .gain = Gain{before, before - saved, Gain::Of::kStep},
      .time_saved = saved * static_cast<double>(step.repeats.count()),
      .measurements = {{"step_seconds", before / 1e9},
                       {"saved_seconds", saved / 1e9},
                       {"avoidable_bytes", avoidable.bytes}}};
  if (const Location& line = origin.model; line.has_line()) {
    lead.finding.evidence.push_back(fmt::format("In the model, it is at {}:{}: {}",
                                                path_in_package(line.file).value_or(line.file),
                                                line.line, line.text));
  }
  lead.finding = with_kernel(std::move(lead.finding), first.kernel);
  return lead;
}

void add_sequences(const Step& step, const Avoidable& avoidable, Finding& finding) {
  std::vector<std::pair<std::string, std::size_t>> counted;
  std::map<std::string, std::size_t> index_of;
  for (const std::vector<std::size_t>& sequence : avoidable.sequences) {
    const std::string text =
        (step.at(sequence[0]).origin.is_backward ? "In backward: " : "In order: ") +
        describe(step, sequence);
    const auto [entry, is_new] = index_of.try_emplace(text, counted.size());
    if (is_new) counted.emplace_back(text, 0);
    ++counted[entry->second].second;
  }
  for (const auto& [text, count] : counted)
    finding.evidence.push_back(count == 1 ? text + '.'
                                          : fmt::format("{}; {} times a step.", text, count));
}

}  // namespace bwprobe::rules
