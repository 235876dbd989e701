#include "reports/html.h"

#include "analyzers/analysis.h"
#include "analyzers/compare/compare.h"
#include "capture/capture_file.h"
#include "tests/support/command.h"
#include "tests/support/hostile.h"

namespace bwprobe::test {
namespace {

std::string page_of(const Capture& capture, const std::string& link_base = "") {
  const Analysis analysis(capture);
  const Diagnosis diagnosis = analysis.diagnose();
  return reports::html_report(diagnosis, {analysis.chart(diagnosis)}, link_base);
}

std::string recorded_page(const std::string& name, const std::string& link_base = "") {
  return page_of(recorded_capture(name), link_base);
}

TEST(Html, LeadsWithTheCauseAndMapsTheWarp) {
  const std::string page = recorded_page("cases/signal_energy.bad", "https://example.com/tree");
  EXPECT_THAT(page, HasSubstr("<h1>uncoalesced row-per-thread access in energyA</h1>"));
  EXPECT_THAT(page, HasSubstr("href='https://example.com/tree/signal_energy.cu#L8'"));
  EXPECT_THAT(page, HasSubstr("As measured: 32 sectors moved, 12.5% of their bytes used"));
  EXPECT_THAT(page, HasSubstr("not measured: 4 sectors moved, 100% of their bytes used"));
}

TEST(Html, DrawsMissedWorkOnlyForAFindingThatStands) {
  const Capture capture = recorded_capture("cases/depth_fuse.bad");
  EXPECT_THAT(page_of(capture), HasSubstr("class='cover missed'"));
  EXPECT_THAT(recorded_page("cases/depth_fuse.good"), Not(HasSubstr("missed'")));

  const Analysis analysis(capture);
  Diagnosis diagnosis = analysis.diagnose();
  diagnosis.findings.at(0).is_ignored = true;
  EXPECT_THAT(reports::html_report(diagnosis, {analysis.chart(analysis.diagnose())}, ""),
              Not(HasSubstr("missed'")));
}

TEST(Html, StaysSmallAndSaysWhatItLeftOut) {
  Program program;
  program.launch({.duration = 2 * kMicrosecond}, 20'000);
  const Capture capture = program.capture();
  const Analysis analysis(capture);
  Diagnosis diagnosis = analysis.diagnose();
  diagnosis.kernels.resize(3000, diagnosis.kernels.at(0));
  diagnosis.findings.assign(3000, recorded("cases/depth_fuse.bad").findings.at(0));
  const std::string page =
      reports::html_report(diagnosis, {analysis.chart(analysis.diagnose())}, "");
  EXPECT_LT(page.size(), 500'000);
  EXPECT_THAT(page, HasSubstr("Not shown: 2500 kernels"));
  EXPECT_THAT(page, HasSubstr("Not shown: 2900 findings"));
}

TEST(Html, KeepsNamesAsTextAndGivesTheSameBytes) {
  const std::string page = page_of(hostile_capture(), "https://example.com/'><img");
  EXPECT_THAT(page, HasSubstr("&#60;img src=x"));
  for (const char* raw : {"<img", "\x1b", "\xff"}) EXPECT_THAT(page, Not(HasSubstr(raw)));
  EXPECT_EQ(page, page_of(hostile_capture(), "https://example.com/'><img"));
}

TEST(Html, ComparesTheTwoMeasuredWarps) {
  const std::string page =
      reports::html_comparison(compare({"old", recorded("cases/signal_energy.bad")},
                                       {"new", recorded("cases/signal_energy.good")}),
                               "");
  EXPECT_THAT(page, HasSubstr("Before, as measured: 32 sectors moved, 12.5%"));
  EXPECT_THAT(page, ::testing::ContainsRegex("After, as measured: [0-9]+ sectors moved, 100%"));
  EXPECT_THAT(page, HasSubstr("Findings: fixed"));
  EXPECT_THAT(page, Not(HasSubstr("Findings: new")));
}

using DrawnReports = CommandTest;

TEST_F(DrawnReports, AreImpliedByTheirExtensions) {
  const Result result = shell(R"(cp "$SOURCE"/tests/captures/cases/depth_fuse.* . &&
      bwprobe diagnose depth_fuse.bad.bwprobe -o a.htm &&
      bwprobe diagnose depth_fuse.bad.bwprobe -o a.trace.json &&
      bwprobe compare depth_fuse.bad.bwprobe depth_fuse.good.bwprobe -o b.html &&
      bwprobe diagnose depth_fuse.bad.bwprobe --format html | cmp - a.htm &&
      grep -c "cover missed" a.htm && grep -c '"cat":"missed"' a.trace.json &&
      grep -c "<h2>Findings: fixed" b.html)");
  EXPECT_EQ(result.out, "1\n1\n1\n") << result.errors;
}

TEST(Html, DoesNotLinkAFixedFindingIntoTheNewCommit) {
  const Side bad{"bad", recorded("cases/signal_energy.bad")};
  const Side good{"good", recorded("cases/signal_energy.good")};
  EXPECT_THAT(reports::html_comparison(compare(good, bad), "https://example.com"),
              HasSubstr("#L8"));
  EXPECT_THAT(reports::html_comparison(compare(bad, good), "https://example.com"),
              Not(HasSubstr("#L8")));
}

}  // namespace
}  // namespace bwprobe::test
