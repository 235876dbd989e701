// SARIF 2.1.0. The section numbers are those of the OASIS standard.

#include <fmt/format.h>

#include "analyzers/replay/verdict.h"
#include "reports/comparison_text.h"
#include "reports/json_values.h"
#include "reports/links.h"
#include "reports/pages.h"
#include "reports/report.h"

namespace bwprobe::reports {
namespace {

// Braces are placeholders (3.11.5), and "[text](target)" is a link even in plain text (3.11.6).
Json message_of(std::string_view text) {
  std::string plain;
  for (const char c : printable(text)) {
    if (c == '{' || c == '}') plain += c;
    if (c == '(' && plain.ends_with(']')) plain += ' ';
    plain += c;
  }
  return {{"text", plain}};
}

Json artifact_at(const std::string& path) {
  if (path.starts_with('/')) return {{"uri", "file://" + percent_encoded(path)}};
  return {{"uri", percent_encoded(path)}, {"uriBaseId", "%SRCROOT%"}};
}

Json location_of(const Location& location, const std::optional<std::string>& kernel,
                 const Recording& recording) {
  Json physical;
  if (location.has_line()) {
    physical = {{"artifactLocation", artifact_at(repository_path(location.file, recording))},
                {"region", {{"startLine", location.line}}}};
  } else {
    // GitHub refuses a result that is in no file, and the program is the nearest thing to one.
    const std::string program = recording.command.empty() ? "program" : recording.command[0];
    physical = {{"artifactLocation", artifact_at(repository_path(program, recording))}};
  }
  Json result = {{"physicalLocation", physical}};
  if (const std::string name = kernel.value_or(location.function); !name.empty())
    result["logicalLocations"] = {Json{{"name", name}, {"kind", "function"}}};
  return result;
}

class Log {
 public:
  Json& add(const Finding& finding, const Recording& recording) {
    std::string text = title_of(finding) + (finding.is_ignored ? " (accepted)." : ".");
    for (const std::string& sentence : finding.evidence) text += " " + sentence;
    text += " Fix: " + finding.fix;
    if (finding.gain) text += fmt::format(" Gain: {}.", describe(*finding.gain));
    if (finding.verification) text += " Tested: " + finding.verification->text;
    Json& result = results_.emplace_back(
        Json{{"ruleId", finding.id},
             {"ruleIndex", index_of(finding.id)},
             {"level", name_of(finding.severity)},
             {"message", message_of(text)},
             {"locations",
              {location_of(finding.location.value_or(Location{}), finding.kernel, recording)}},
             {"partialFingerprints",
              {{"kernelAndLineText/v1",
                fmt::format("{}:{}", finding.kernel.value_or(""),
                            finding.location.value_or(Location{}).text + finding.module)}}},
             {"suppressions", Json::array()}});
    if (finding.is_ignored) {
      Json& suppression =
          result["suppressions"].emplace_back(Json{{"kind", "external"}, {"status", "accepted"}});
      if (!finding.ignore_reason.empty()) suppression["justification"] = finding.ignore_reason;
      // GitHub ignores suppressions, and fails no check for a note.
      result["level"] = name_of(Severity::kNote);
    }
    return result;
  }

  [[nodiscard]] std::string finish(const Recording& recording, const std::vector<Gap>& gaps,
                                   Json notifications = Json::array()) const {
    for (const Gap& gap : gaps) {
      notifications.push_back(
          {{"level", "warning"}, {"message", message_of("Not checked: " + describe(gap))}});
    }
    const Json run = {
        {"tool",
         {{"driver",
           {{"name", "bwprobe"}, {"version", recording.tool_version}, {"rules", rules_}}}}},
        // This is about the tool (3.20.14). The program's failure is among the notifications.
        {"invocations", Json::array({Json{{"executionSuccessful", true},
                                          {"toolExecutionNotifications", notifications}}})},
        {"results", results_}};
    return serialize({{"$schema",
                       "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/"
                       "sarif-schema-2.1.0.json"},
                      {"version", "2.1.0"},
                      {"runs", Json::array({run})}});
  }

 private:
  std::size_t index_of(const std::string& id) {
    const auto [entry, is_new] = indexes_.try_emplace(id, rules_.size());
    if (is_new) {
      const Json summary = message_of(summary_of(id));
      rules_.push_back({{"id", id},
                        {"shortDescription", summary},
                        {"fullDescription", summary},
                        {"help", {{"text", summary["text"]}, {"markdown", page_of(id)}}}});
    }
    return entry->second;
  }

  std::map<std::string, std::size_t> indexes_;
  Json rules_ = Json::array();
  Json results_ = Json::array();
};

}  // namespace

std::string sarif_report(const Diagnosis& diagnosis) {
  Log log;
  for (const Finding& finding : diagnosis.findings) log.add(finding, diagnosis.recording);
  // The account is no fault, so it is no result: a code scanner would raise an alert for each row.
  Json account = Json::array();
  for (const KernelRow* kernel : accounted_kernels(diagnosis)) {
    for (const AccountRow& row : largest_rows(*kernel)) {
      account.push_back(
          {{"level", "note"},
           {"message",
            message_of(fmt::format("Time of {}: {}", name_of(*kernel), describe(row, *kernel)))},
           {"locations",
            {location_of(row.location.value_or(Location{}), kernel->name, diagnosis.recording)}}});
    }
  }
  return log.finish(diagnosis.recording, diagnosis.gaps, account);
}

std::string sarif_report(const Comparison& comparison) {
  const Recording& recording = comparison.after.diagnosis.recording;
  Log log;
  for (const FindingChange& change : comparison.findings) {
    if (change.is_from_before()) continue;
    Json& result = log.add(change.finding, recording);
    if (!change.lacks_baseline) result["baselineState"] = name_of(change.status);
  }
  Json verdict = Json::array();
  if (comparison.replay) {
    std::string text = comparison.headline;
    for (const std::string& sentence : comparison.replay->details) text += " " + sentence;
    verdict.push_back({{"level", comparison.replay->has_same_output() ? "note" : "error"},
                       {"message", message_of(text)}});
  }
  return log.finish(recording, gaps_of(comparison), verdict);
}

}  // namespace bwprobe::reports
