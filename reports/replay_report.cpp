#include "reports/replay_report.h"

#include <fmt/format.h>

#include "analyzers/replay/buffers.h"
#include "analyzers/replay/output_check.h"
#include "reports/json_values.h"
#include "text/names.h"
#include "text/units.h"

namespace bwprobe::reports {
namespace {

using Buffers = std::vector<SavedBuffer>;

const char* id_of(Data data) {
  constexpr std::array kIds = {"saved", "similar", "signed", "wide"};
  return kIds.at(static_cast<std::size_t>(data));
}

const char* id_of(Sameness sameness) {
  constexpr std::array kIds = {"same", "unproved", "differs", "failed"};
  return kIds.at(static_cast<std::size_t>(sameness));
}

const char* id_of(Race race) {
  constexpr std::array kIds = {"none", "not-checked", "in-warp", "between-warps"};
  return kIds.at(static_cast<std::size_t>(race));
}

Json json_of(const Mismatch& one, const Difference& in) {
  if (one.address == 0) return nullptr;
  const NumberType type = in.is_of_sum ? NumberType::kF64 : in.type;
  return {{"address", fmt::format("{:#x}", one.address)},
          {"bits", fmt::format("{:#x}", one.found)},
          {"expected_bits", fmt::format("{:#x}", one.expected)},
          {"value", value_of(type, one.found)},
          {"expected", value_of(type, one.expected)}};
}

Json json_of(const Difference& one, const Buffers& buffers) {
  return {{"data", id_of(one.data)},
          {"buffer", buffers.at(one.buffer).id},
          {"type", name_of(one.type)},
          {"of_sum", one.is_of_sum},
          {"written_values", one.values},
          {"different_values", one.count},
          {"tolerated_values", one.tolerated},
          {"size_of_values", one.size},
          {"rms_error", one.rms_error},
          {"largest_absolute_error", one.largest_absolute},
          {"largest_relative_error", one.largest_relative},
          {"largest_error_against_size", one.largest_against_size},
          {"first", json_of(one.first, one)},
          {"worst", json_of(one.worst, one)}};
}

Difference lead_of(const Check& check) {
  const std::vector<Difference> leading = leading_differences(check);
  return leading.empty() ? Difference{.type = NumberType::kF32} : leading[0];
}

Json json_of(const Check& check, const ReplayVerdict& replay, const Recording& recording) {
  const auto accesses = [&](const Missteps& some) {
    return some.bytes == 0
               ? Json()
               : Json{{"bytes", some.bytes},
                      {"first", &some == &check.outside_shared
                                    ? fmt::format("byte {} of shared memory", some.address)
                                    : describe_address(some.address, replay.buffers)},
                      {"location", to_json(some.location, recording)}};
  };
  const Difference lead = lead_of(check);
  const auto in_values = [&](const Missteps& some) {
    return (some.bytes + bytes_of(lead.type) - 1) / bytes_of(lead.type);
  };
  Difference all;
  for (const Difference& one : leading_differences(check)) {
    all.count += one.count;
    all.tolerated += one.tolerated;
    all.largest_relative = std::max(all.largest_relative, one.largest_relative);
  }
  return {
      {"different_values", all.count},
      {"stray_values", in_values(check.stray)},
      {"unwritten_values", in_values(check.unwritten)},
      {"tolerated_values", all.tolerated},
      {"largest_relative_error", all.largest_relative},
      {"first", json_of(lead.first, lead)},
      {"worst", lead.count == 0 ? Json() : json_of(lead.worst, lead)},
      {"varies", check.varies},
      {"data", list_of(check.data, [](Data data) { return id_of(data); })},
      {"differences", list_of(check.differences,
                              [&](const Difference& one) { return json_of(one, replay.buffers); })},
      {"passing_tolerances", list_of(passing_tolerances(check, replay.original),
                                     [](const Tolerance& one) { return describe(one); })},
      {"stray_writes", accesses(check.stray)},
      {"missing_writes", accesses(check.unwritten)},
      {"missing_reads", accesses(check.unread)},
      {"extra_reads", accesses(check.overread)},
      {"reads_out_of_bounds", accesses(check.outside)},
      {"shared_out_of_bounds", accesses(check.outside_shared)},
      {"race", id_of(check.race)},
      {"race_location", to_json(check.race_location, recording)}};
}

Json json_of(const LaunchShape& shape) {
  return {{"grid", to_json(shape.grid)},
          {"block", to_json(shape.block)},
          {"dynamic_shared_bytes", shape.shared_bytes}};
}

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json json_of(const Trial& trial, const ReplayVerdict& replay, const Recording& recording) {
  Json parameters = Json::object();
  for (const Scalar& one : trial.candidate.scalars)
    parameters[std::to_string(one.index + 1)] = one.is_real ? Json(one.real) : Json(one.whole);
  Json json = {{"label", trial.label},
               {"verdict", id_of(trial.sameness)},
               {"summary", trial.summary},
               {"speedup", trial.gain ? Json(trial.gain->factor()) : Json()},
               {"seconds", trial.gain ? Json(seconds(trial.gain->after)) : Json()},
               {"spread", trial.timed_as ? Json(trial.spread) : Json()},
               {"registers", trial.timed_as ? Json(trial.registers) : Json()},
               {"file", text_or_null(trial.candidate.code_label)},
               {"kernel", text_or_null(kernel_name(trial.check.kernel))},
               {"defines", trial.defines},
               {"parameters", parameters}};
  json.update(json_of(trial.candidate.shape));
  json["compiler_output"] = text_or_null(trial.compiler_output);
  json["check"] =
      trial.sameness == Sameness::kFailed ? Json() : json_of(trial.check, replay, recording);
  return json;
}

}  // namespace

Table candidate_table(const Comparison& comparison) {
  Table table{{{"candidate", false}, {"time"}, {"speedup"}, {"registers"}, {"output", false}}};
  if (!comparison.replay || comparison.replay->trials.size() == 1) return table;
  for (const Trial& trial : comparison.replay->trials) {
    std::string output = trial.summary;
    if (trial.sameness == Sameness::kDiffers) {
      for (const Tolerance& one : passing_tolerances(trial.check, comparison.replay->original))
        output += "; --tolerance " + describe(one);
    }
    table.rows.push_back({trial.label, trial.gain ? format_time(trial.gain->after) : "-",
                          trial.gain ? fmt::format("{:.2f}x", trial.gain->factor()) : "-",
                          trial.gain ? std::to_string(trial.registers) : "-", output});
  }
  return table;
}

Json to_json(const ReplayVerdict& replay, const Recording& recording) {
  const Trial& best = replay.best();
  const Gain gain = best.gain.value_or(Gain{});
  return {{"same_output", replay.has_same_output()},
          {"speedup", gain.factor()},
          {"verdict", id_of(best.sameness)},
          {"candidates",
           list_of(replay.trials,
                   [&](const Trial& trial) { return json_of(trial, replay, recording); })},
          {"replay",
           {{"details", replay.details},
            {"original_seconds", seconds(gain.before)},
            {"edited_seconds", seconds(gain.after)},
            {"seconds_in_program", seconds(replay.time_in_program)},
            {"step_speedup", replay.step_gain ? Json(replay.step_gain->factor()) : Json()},
            {"l2", replay.is_cold ? "flushed" : "warm"},
            {"type", name_of(lead_of(best.check).type)},
            {"original", json_of(replay.original, replay, recording)},
            {"edited", json_of(best.check, replay, recording)}}}};
}

std::string json_report(const Snapshot& snapshot, const std::string& file,
                        const ReplayOutcome& outcome) {
  const Buffers buffers = buffers_of(snapshot.launch);
  Json json = {{"schema", kJsonSchema},
               {"file", file},
               {"kernel", kernel_name(snapshot.launch.kernel)},
               {"full_name", demangle(snapshot.launch.kernel)},
               {"seconds", seconds(static_cast<double>(snapshot.program.time))}};
  json.update(json_of(snapshot.launch.shape));
  json["buffers"] = list_of(buffers, [](const SavedBuffer& one) {
    return Json{{"id", one.id}, {"bytes", one.extent.size}};
  });
  json["varies"] = outcome.original.varies;
  json["why_unproved"] = text_or_null(why_unproved(outcome, buffers));
  return serialize(json);
}

std::string json_report(const Refusal& refusal) {
  return serialize({{"schema", kJsonSchema},
                    {"error",
                     {{"kind", refusal.kind},
                      {"message", refusal.message},
                      {"compiler_output", text_or_null(refusal.compiler_output)}}}});
}

}  // namespace bwprobe::reports
