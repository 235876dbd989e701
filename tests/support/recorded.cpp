#include "tests/support/recorded.h"

#include <gmock/gmock.h>

#include <regex>
#include <sstream>

#include "analyzers/analysis.h"
#include "capture/capture_file.h"
#include "reports/report.h"

namespace bwprobe::test {

namespace {

const Capture& gallery_capture() {
  static const Capture capture = recorded_capture("gallery");
  return capture;
}

}  // namespace

std::filesystem::path recorded_path(const std::string& name) {
  return source_path("tests/captures/" + name + ".bwprobe");
}

Capture recorded_capture(const std::string& name) { return load_capture(recorded_path(name)); }

std::string recorded_name(const std::string& folder, const std::string& file) {
  return folder + "/" + std::filesystem::path(file).stem().string();
}

std::vector<std::string> recorded_names(std::initializer_list<std::string> folders) {
  std::vector<std::string> names;
  for (const std::string& folder : folders) {
    for (const auto& entry :
         std::filesystem::directory_iterator(source_path("tests/captures/" + folder)))
      names.push_back(recorded_name(folder, entry.path()));
  }
  std::ranges::sort(names);
  return names;
}

Diagnosis recorded(const std::string& name, std::optional<View> without) {
  Capture capture = recorded_capture(name);
  if (without == View::kCounters) {
    capture.counter_samples.clear();
    capture.line_samples.clear();
    capture.stall_samples.clear();
  }
  if (without == View::kAddresses) capture.address_samples.clear();
  if (without) std::erase(capture.recording.views, *without);
  return Analysis(capture).diagnose();
}

double gallery_ms(const std::string& variant) {
  for (const OutputLine& line : gallery_capture().output) {
    if (line.text.starts_with(variant + ": "))
      return std::stod(line.text.substr(variant.size() + 2));
  }
  throw std::out_of_range(variant + " printed no time");
}

Diagnosis gallery(const std::string& variant) {
  static const Analysis analysis(gallery_capture());
  return analysis.diagnose({variant + "/measurement"});
}

void expect_words(const Diagnosis& diagnosis, const std::string& says, const std::string& never) {
  const std::string report =
      std::regex_replace(reports::terminal_report(diagnosis, false), std::regex("\\s+"), " ");
  if (says != "-") {
    EXPECT_THAT(report, ::testing::HasSubstr(says));
  }
  if (never != "-") {
    EXPECT_THAT(report, ::testing::Not(::testing::HasSubstr(never)));
  }
}

std::vector<std::vector<std::string>> table_rows(const std::string& relative) {
  std::istringstream lines(read_file(source_path(relative)));
  std::vector<std::vector<std::string>> rows;
  std::string line;
  std::getline(lines, line);
  while (std::getline(lines, line)) {
    std::istringstream cells(line);
    auto& row = rows.emplace_back();
    for (std::string cell; std::getline(cells, cell, '\t');) row.push_back(cell);
  }
  return rows;
}

}  // namespace bwprobe::test
