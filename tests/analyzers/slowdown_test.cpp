#include "analyzers/compare/compare.h"
#include "tests/support/expect.h"

namespace bwprobe::test {
namespace {

// Its new warnings.
std::string news(const Diagnosis& before, const Diagnosis& after) {
  Diagnosis added;
  Comparison comparison = compare({"before", before}, {"after", after});
  add_slowdown(comparison);
  for (const FindingChange& change : comparison.findings) {
    if (change.status == Status::kNew) added.findings.push_back(change.finding);
  }
  return alarms(added);
}

TEST(ASlowerProgram, TripsTheGateForMoreLaunchesBytesOrHostWork) {
  const Diagnosis usual = recorded("pipeline/same_0");
  for (const char* name : {"launches_10", "host_200", "host_600", "bytes_12"}) {
    const Diagnosis slower = recorded(std::string("pipeline/") + name);
    EXPECT_THAT(news(usual, slower), HasSubstr("warning[")) << name;
    EXPECT_EQ(news(slower, usual), "") << name;
  }
  EXPECT_EQ(news(usual, recorded("pipeline/host_200")), "warning[slower]");
}

TEST(ASlowerProgram, TripsTheGateWithoutAStepInCommon) {
  const Diagnosis batched = recorded("reported_host/xray_panel.good");
  Diagnosis one_by_one = recorded("reported_host/xray_panel.bad");
  one_by_one.findings.clear();
  EXPECT_EQ(news(batched, one_by_one), "warning[slower]");
  EXPECT_EQ(news(one_by_one, batched), "");
  EXPECT_EQ(news(batched, batched), "");
  one_by_one.elapsed.time = 1.8 * batched.elapsed.time;
  EXPECT_EQ(news(batched, one_by_one), "");
}

TEST(ASlowerProgram, IsNotOneThatOnlyRanAgainOrOnAnotherGpu) {
  std::vector<Diagnosis> runs;
  runs.reserve(11);
  for (int i = 0; i < 11; ++i) runs.push_back(recorded(fmt::format("pipeline/same_{}", i)));
  for (const Diagnosis& one : runs) {
    for (const Diagnosis& other : runs) EXPECT_EQ(news(one, other), "");
  }
  for (Diagnosis& run : runs) run.step.reset();
  for (const Diagnosis& one : runs) {
    for (const Diagnosis& other : runs) EXPECT_EQ(news(one, other), "");
  }
  Diagnosis elsewhere = recorded("pipeline/launches_10");
  elsewhere.gpus.at(0).name = "NVIDIA L4";
  EXPECT_EQ(news(runs[0], elsewhere), "");
}

TEST(AChangedKernel, IsExplainedByItsAccountAndNotByACount) {
  const std::string headline = compare({"before", recorded("ladders/sgemm.3")},
                                       {"after", recorded("ladders/sgemm.4")}, {}, {})
                                   .headline;
  EXPECT_THAT(headline, HasSubstr("less on waiting for memory at sgemm.cu:"));
  EXPECT_THAT(headline, Not(HasSubstr("registers")));
}

}  // namespace
}  // namespace bwprobe::test
