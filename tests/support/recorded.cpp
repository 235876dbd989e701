#include "tests/support/recorded.h"

#include <sstream>

#include "analyzers/analysis.h"
#include "capture/capture_file.h"

namespace bwprobe::test {

namespace {

bool is_in(const Capture& gallery, const std::string& variant) {
  const std::string family = variant.substr(0, variant.find('/'));
  return std::ranges::count(gallery.processes.at(0).range_marks, family, &RangeMark::name) > 0;
}

}  // namespace

std::filesystem::path recorded_path(const std::string& name) {
  return source_path("tests/captures/" + name + ".bwprobe");
}

Capture recorded_capture(const std::string& name) { return load_capture(recorded_path(name)); }

Diagnosis recorded(const std::string& name, std::optional<View> without) {
  Capture capture = recorded_capture(name);
  if (without == View::kCounters) {
    capture.counter_samples.clear();
    capture.line_samples.clear();
  }
  if (without == View::kAddresses) capture.address_samples.clear();
  if (without) std::erase(capture.recording.views, *without);
  return Analysis(capture).diagnose();
}

Diagnosis gallery(const std::string& variant) {
  static const Capture capture = recorded_capture("gallery");
  static const Capture of_limits = recorded_capture("gallery-limits");
  static const Analysis analysis(capture);
  static const Analysis analysis_of_limits(of_limits);
  const Selection selection{variant + "/measurement"};
  return (is_in(of_limits, variant) ? analysis_of_limits : analysis).diagnose(selection);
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
