#include <fmt/format.h>

#include "analyzers/summary/program_account.h"
#include "reports/comparison_text.h"
#include "reports/json_values.h"
#include "reports/links.h"
#include "reports/report.h"
#include "reports/text.h"

namespace bwprobe::reports {
namespace {

using reports::to_json;

const char* name_of(Verdict verdict) {
  constexpr std::array kNames = {"not-sampled", "at-ceiling", "near-ceiling", "arithmetic-bound",
                                 "cache-bound", "too-short",  "slow",         "slow-unexplained"};
  return kNames.at(static_cast<std::size_t>(verdict));
}

const char* name_of(Standing standing) {
  constexpr std::array kNames = {"findings", "incomplete", "open", "clean"};
  return kNames.at(static_cast<std::size_t>(standing));
}

const char* name_of(Basis basis) {
  constexpr std::array kNames = {"timeline", "shapes", "addresses", "counters", "stalls"};
  return kNames.at(static_cast<std::size_t>(basis));
}

const char* name_of(Trend trend) {
  constexpr std::array kNames = {"within-noise", "slower", "faster", "not-judged"};
  return kNames.at(static_cast<std::size_t>(trend));
}

const char* name_of(Pairing pairing) {
  constexpr std::array kNames = {"unpaired", "by-name", "by-user", "as-renamed"};
  return kNames.at(static_cast<std::size_t>(pairing));
}

Json to_json(const CheckedNumber& number, const Recording& recording) {
  const double unit = number.is_bandwidth ? 1 : 1e9;
  return {
      {"printed", number.printed},
      {"output_line", number.line},
      {"location", to_json(number.location, recording)},
      {"unit", number.is_bandwidth ? "GB/s" : "s"},
      {"printed_value", number.printed_value / unit},
      {"true_value", number.true_value ? Json(*number.true_value / unit) : Json()},
      {"true_range", number.true_value && number.uncertainty > 1
                         ? Json{number.true_range().first / unit, number.true_range().second / unit}
                         : Json()},
      {"work_share", 1 - number.idle_share - number.other_work_share},
      {"other_work_share", number.other_work_share},
      {"idle_share", number.idle_share},
      {"correct", number.is_correct},
      {"verdict", number.verdict},
      {"tracing_share", number.tracing_share},
      {"saving_share", number.saving_share}};
}

Json to_json(const LineCost& line, const Recording& recording) {
  return {{"location", to_json(line.location, recording)},
          {"bytes", line.bytes},
          {"sectors", line.sectors},
          {"wasted_sectors", line.wasted_sectors},
          {"bank_conflicts", line.bank_conflicts},
          {"instructions", or_null(line.instructions)},
          {"share_of_limit", line.share_of_time}};
}

Json to_json(const std::vector<NamedFigure>& figures) {
  Json json = Json::object();
  for (const NamedFigure& one : figures) json[std::string(one.name)] = one.value;
  return json;
}

Json to_json(const LaunchMetrics& metrics, const Recording& recording) {
  const auto buffer = [&](const BufferTraffic& one) {
    return Json{{"location", to_json(one.location, recording)},
                {"access", one.is_read ? "read" : "write"},
                {"size_bytes", one.size},
                {"requested_bytes", one.requested},
                {"moved_bytes", one.moved}};
  };
  return {{"counters", to_json(metrics.counters)},
          {"stall_shares", to_json(metrics.stalls)},
          {"unit_load_shares", to_json(metrics.unit_loads)},
          {"occupancy_limiter", metrics.occupancy_limiter},
          {"blocks_per_sm", metrics.blocks_per_sm},
          {"waves", metrics.waves},
          {"local_bytes_per_thread", or_null(metrics.local_bytes)},
          {"floor_seconds", metrics.floor ? Json(seconds(*metrics.floor)) : Json()},
          {"bytes_in_flight", or_null(metrics.bytes_in_flight)},
          {"bytes_needed_in_flight", or_null(metrics.bytes_needed_in_flight)},
          {"buffers", list_of(metrics.buffers, buffer)}};
}

Json to_json(const ProgramCost& cost, const Recording& recording) {
  const AccountRow& row = cost.row;
  return {{"seconds", seconds(row.time)},
          {"share", cost.share},
          {"mechanism", names_of(row.mechanism).id},
          {"kernel", cost.kernel == nullptr ? Json() : Json(cost.kernel->name)},
          {"location", to_json(row.location, recording)},
          {"called_from", to_json(row.caller, recording)},
          {"calls", row.callee.empty() ? Json() : Json(row.callee)}};
}

Json to_json(const ElapsedAccount& account, const Recording& recording) {
  if (account.time <= 0) return nullptr;
  return {{"seconds", seconds(account.time)},
          {"kernel_seconds", seconds(account.kernel_time)},
          {"idle_share", account.idle_share()},
          {"rows", list_of(account.rows, [&](const AccountRow& row) {
             return to_json(ProgramCost{nullptr, row, row.time / account.time}, recording);
           })}};
}

Json to_json(const std::optional<StepFigures>& figures) {
  if (!figures) return nullptr;
  return {{"gpu_seconds", seconds(figures->gpu_time)},
          {"calls", figures->calls},
          {"bytes", or_null(figures->bytes)},
          {"has_unseen_bytes", figures->has_unseen_bytes}};
}

Json to_json(const StepChange& step) {
  const auto whole = [](const StepFigures& figures) {
    Json json = {{"seconds", seconds(figures.time)}};
    json.update(to_json(figures));
    return json;
  };
  const auto part = [](const PartChange& change) {
    return Json{{"name", change.name},
                {"before", to_json(change.before)},
                {"after", to_json(change.after)}};
  };
  return {{"whole_loop", step.is_of_whole_loop},
          {"before", whole(step.before)},
          {"after", whole(step.after)},
          {"trend", name_of(step.trend)},
          {"parts", list_of(step.parts, part)}};
}

Json to_json(const StepRow& row, const Recording& recording) {
  const auto operation = [](const auto& entry) {
    return Json{{"name", entry.first}, {"seconds", seconds(entry.second)}};
  };
  return {{"module", row.module.empty() ? Json() : Json(row.module)},
          {"location", to_json(row.location, recording)},
          {"model_location", to_json(row.model, recording)},
          {"backward", row.is_backward},
          {"calls", row.calls},
          {"seconds", seconds(row.time)},
          {"avoidable_seconds", seconds(row.avoidable_time)},
          {"bytes", or_null(row.bytes)},
          {"has_unseen_bytes", row.has_unseen_bytes},
          {"operations", list_of(row.operations, operation)}};
}

Json to_json(const StepAccount& step, const Recording& recording) {
  const auto handover = [](const Handover& one) {
    return Json{{"from", or_null(one.from)},
                {"to", or_null(one.to)},
                {"bytes", one.bytes},
                {"avoidable_bytes", one.avoidable_bytes}};
  };
  const auto operation = [&](const OperationRow& row) {
    return Json{{"operation", row.description},
                {"location", to_json(row.location, recording)},
                {"calls", row.calls},
                {"seconds", seconds(row.time)},
                {"gflop_per_s", row.operations / row.time},
                {"gb_per_s", row.bytes / row.time},
                {"bound_by", row.share_of_rate() ? Json(row.bound()) : Json()},
                {"share_of_rate", or_null(row.share_of_rate())}};
  };
  return {{"repeats", step.repeats},
          {"seconds", seconds(step.time)},
          {"spread", step.spread},
          {"shortest_seconds", seconds(step.shortest)},
          {"longest_seconds", seconds(step.longest)},
          {"slow_steps", step.slow_steps},
          {"slow_account", to_json(step.slow, recording)},
          {"steps_in_a_run", step.steps_in_a_run},
          {"seconds_between_runs", seconds(step.time_between_runs)},
          {"tuning_kernels", step.tuning_kernels},
          {"tuning_seconds", seconds(step.tuning_time)},
          {"avoidable_seconds", seconds(step.sum_of(&StepRow::avoidable_time))},
          {"share_of_kernel_time", step.share_of_kernel_time},
          {"rows", list_of(step.rows, [&](const StepRow& row) { return to_json(row, recording); })},
          {"operations", list_of(step.operations, operation)},
          {"handovers", list_of(step.handovers, handover)}};
}

Json to_json(const Verification& verification) {
  constexpr std::array kResults = {"measured", "needs-edit", "not-tried"};
  Json json = {{"result", kResults.at(static_cast<std::size_t>(verification.result))},
               {"text", verification.text}};
  if (verification.result != Verification::Result::kMeasured) return json;
  json.update(Json{{"measured_speedup", verification.gain.factor()},
                   {"grid", to_json(verification.shape.grid)},
                   {"block", to_json(verification.shape.block)},
                   {"dynamic_shared_bytes", verification.shape.shared_bytes}});
  return json;
}

Json circumstances_of(const Diagnosis& diagnosis) {
  const Recording& recording = diagnosis.recording;
  const TimeBreakdown& time = diagnosis.time;
  return {
      {"time",
       {{"kernel_seconds", seconds(time.kernels)},
        {"copy_seconds", seconds(time.copies)},
        {"allocation_seconds", seconds(time.allocation)},
        {"start_up_seconds", seconds(time.start_up)},
        {"idle_seconds", seconds(time.idle)}}},
      {"not_checked", to_json(diagnosis.gaps)},
      {"gpus", list_of(diagnosis.gpus,
                       [](const GpuSummary& gpu) {
                         return Json{{"name", gpu.name},
                                     {"peak_gb_per_s", gpu.peak_bandwidth},
                                     {"copy_gb_per_s", or_null(gpu.copy_ceiling)}};
                       })},
      {"program",
       {{"command", recording.command},
        {"failed", recording.failed()},
        {"window",
         recording.time_before_window == 0
             ? Json()
             : Json{{"after_seconds", seconds(static_cast<double>(recording.time_before_window))},
                    {"seconds", seconds(static_cast<double>(recording.duration))}}},
        {"timed_out", recording.ending == Ending::kTimedOut},
        {"ending", describe_ending(recording)}}},
      {"libraries", list_of(diagnosis.libraries,
                            [](const Library& library) {
                              return Json{{"name", library.name}, {"version", library.version}};
                            })},
      {"recorded_by", recording.tool_version},
      {"runs", list_of(recording.runs,
                       [](const Run& run) {
                         return Json{{"view", name_of(run.view)},
                                     {"seconds", seconds(static_cast<double>(run.duration))}};
                       })},
      {"stall_sampling_seconds", seconds(static_cast<double>(recording.stall_sampling))},
  };
}

}  // namespace

Json to_json(const Dim3& shape) { return {shape.x, shape.y, shape.z}; }

Json to_json(const std::optional<Location>& location, const Recording& recording) {
  if (!location || !location->has_line()) return nullptr;
  return {{"file", relative_path(location->file, recording)},
          {"line", location->line},
          {"text", location->text}};
}

Json to_json(const KernelRow& row, const Recording& recording) {
  Json json = {{"name", row.name},
               {"full_name", row.full_name},
               {"operation", row.operation},
               {"shapes", row.shapes.empty() ? Json() : Json(row.shapes)},
               {"range", row.range},
               {"grid", to_json(row.grid)},
               {"block", to_json(row.block)},
               {"best_block", row.has_best_block},
               {"registers", row.registers},
               {"shared_bytes", row.shared_bytes},
               {"location", to_json(row.location, recording)},
               {"library", row.library.empty() ? Json() : Json(row.library)},
               {"launches", row.launches},
               {"total_seconds", seconds(row.total_time)},
               {"lost_seconds", row.lost_time ? Json(seconds(*row.lost_time)) : Json()},
               {"seconds", seconds(row.time)},
               {"spread", row.spread},
               {"useful_bytes", or_null(row.useful_bytes)},
               {"gb_per_s", or_null(row.bandwidth)},
               {"gflop_per_s", or_null(row.flops)},
               {"ceiling_gb_per_s", or_null(row.ceiling)},
               {"dram_bytes", or_null(row.dram_bytes)},
               {"dram_gb_per_s", or_null(row.dram_bandwidth)},
               {"load_efficiency", or_null(row.load_efficiency)},
               {"store_efficiency", or_null(row.store_efficiency)},
               {"sectors_per_request", or_null(row.sectors_per_request)},
               {"achieved_occupancy", or_null(row.occupancy)},
               {"theoretical_occupancy", row.theoretical_occupancy},
               {"derived", row.is_derived},
               {"limit", row.limit.empty() ? Json() : Json(row.limit)},
               {"verdict", name_of(row.verdict)},
               {"verdict_text", row.verdict_text},
               {"evidence", row.evidence},
               {"account_from", name_of(row.account.basis)},
               {"lines", list_of(row.source.lines,
                                 [&](const LineCost& line) { return to_json(line, recording); })}};
  json.update(to_json(row.metrics, recording));
  return json;
}

Json to_json(const Finding& finding, const Recording& recording) {
  const bool has_function = finding.location && !finding.location->function.empty();
  return {{"id", finding.id},
          {"severity", name_of(finding.severity)},
          {"kernel", or_null(finding.kernel)},
          {"location", to_json(finding.location, recording)},
          {"estimated_speedup", finding.gain ? Json(finding.gain->factor()) : Json()},
          {"step_speedup", finding.step_gain ? Json(finding.step_gain->factor()) : Json()},
          {"confidence", finding.is_certain ? "certain" : "likely"},
          {"ignored", finding.is_ignored},
          {"ignore_reason", finding.ignore_reason.empty() ? Json() : Json(finding.ignore_reason)},
          {"title", finding.title},
          {"function", has_function ? Json(finding.location->function) : Json()},
          {"module", finding.module.empty() ? Json() : Json(finding.module)},
          {"range", finding.range},
          {"evidence", finding.evidence},
          {"fix", finding.fix},
          {"seconds_saved", seconds(finding.time_saved)},
          {"measurements", finding.measurements},
          {"verification", finding.verification ? to_json(*finding.verification) : Json()},
          {"snapshot", finding.snapshot.empty() ? Json() : Json(finding.snapshot)},
          {"check_commands", check_commands(finding, recording)}};
}

Json to_json(const std::vector<Gap>& gaps) {
  return list_of(gaps, [](const Gap& gap) {
    return Json{{"what", gap.what}, {"cost", gap.cost}, {"remedy", gap.remedy}};
  });
}

std::string serialize(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

std::string json_report(const Diagnosis& diagnosis) {
  const Recording& recording = diagnosis.recording;
  const auto convert = [&](const auto& item) { return to_json(item, recording); };
  Json report = {{"schema", kJsonSchema},
                 {"status", name_of(standing_of(diagnosis))},
                 {"account", list_of(program_account(diagnosis), convert)},
                 {"elapsed", convert(diagnosis.elapsed)},
                 {"findings", list_of(diagnosis.findings, convert)},
                 {"kernels", list_of(diagnosis.kernels, convert)},
                 {"numbers", list_of(diagnosis.numbers, convert)},
                 {"step", diagnosis.step ? convert(*diagnosis.step) : Json()}};
  report.update(circumstances_of(diagnosis));
  return serialize(report);
}

std::string json_report(const Comparison& comparison) {
  const auto side = [](const Side& of) {
    Json json = {{"label", of.label}};
    json.update(circumstances_of(of.diagnosis));
    return json;
  };
  const auto finding = [&](const FindingChange& change) {
    Json json = to_json(change.finding, recording_of(change, comparison));
    json["status"] =
        change.status == Status::kNotRechecked ? "not-rechecked" : name_of(change.status);
    return json;
  };
  const auto kernel = [&](const KernelChange& change) {
    const auto row = [](const std::optional<KernelRow>& of, const Side& on) {
      return of ? to_json(*of, on.diagnosis.recording) : Json();
    };
    return Json{{"before", row(change.before, comparison.before)},
                {"after", row(change.after, comparison.after)},
                {"pairing", name_of(change.pairing)},
                {"trend", name_of(change.trend)}};
  };
  const auto time = [](const TimeChange& change) {
    return Json{{"part", change.part},
                {"before_seconds", seconds(change.before)},
                {"after_seconds", seconds(change.after)},
                {"trend", name_of(change.trend)}};
  };
  Json report = {{"schema", kJsonSchema}};
  if (comparison.replay)
    report.update(to_json(*comparison.replay, comparison.after.diagnosis.recording));
  report.update(Json{{"headline", comparison.headline},
                     {"warnings", comparison.warnings},
                     {"step", comparison.step ? to_json(*comparison.step) : Json()},
                     {"time", list_of(comparison.time, time)},
                     {"kernels", list_of(comparison.kernels, kernel)},
                     {"findings", list_of(comparison.findings, finding)},
                     {"before", side(comparison.before)},
                     {"after", side(comparison.after)}});
  return serialize(report);
}

}  // namespace bwprobe::reports
