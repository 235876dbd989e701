#include "reports/report.h"
#include "tests/support/expect.h"

namespace bwprobe::test {
namespace {

LineCost costliest_in(const Diagnosis& diagnosis) {
  const std::vector<LineCost>& lines = diagnosis.kernels.at(0).source.lines;
  return lines.at(std::ranges::max_element(lines, {}, &LineCost::share_of_time) - lines.begin());
}

TEST(SourceView, GivesEachLineItsBytesAndWastedSectors) {
  const Diagnosis diagnosis =
      diagnose({.duration = 900 * kMicrosecond, .accesses = {load(4, 32), store(4, 4)}});
  const SourceView& view = diagnosis.kernels.at(0).source;
  ASSERT_EQ(view.lines.size(), 2);
  constexpr double kThreads = 131072 * 256;
  EXPECT_DOUBLE_EQ(view.lines[0].bytes, 4 * kThreads);
  EXPECT_DOUBLE_EQ(view.lines[0].wasted_sectors, kThreads * 7 / 8);
  // The store has only its useful bytes, at 3000 GB/s, and the load all the rest.
  constexpr double kShareOfStore = 4 * kThreads / 3000 / (900 * kMicrosecond);
  EXPECT_NEAR(view.lines[0].share_of_time, 1 - kShareOfStore, 1e-6);
  EXPECT_NEAR(view.lines[1].share_of_time, kShareOfStore, 1e-6);
  EXPECT_DOUBLE_EQ(view.lines[1].bytes, 4 * kThreads);
  EXPECT_EQ(view.lines[1].wasted_sectors, 0);
}

TEST(SourceView, PutsMostOfTheTimeOnTheFaultsLine) {
  for (const char* name : {"pairs/order_totals.bad", "cases/matrix_flip.bad",
                           "pairs/latency_histogram.bad", "real/feature_expand.bad"}) {
    const Diagnosis diagnosis = recorded(name);
    EXPECT_EQ(costliest_in(diagnosis).location.line, line_of(diagnosis)) << name;
  }
}

TEST(SourceView, CallsDramTheLimitOnlyOfALaunchThatWaitsForIt) {
  EXPECT_EQ(recorded("cases/activation_bench.bad").kernels.at(0).limit, "l2");
  EXPECT_EQ(recorded("cases/signal_energy.good").kernels.at(0).limit, "dram");
  EXPECT_EQ(recorded("cases/vector_update.bad").kernels.at(0).limit, "page-faults");
  EXPECT_EQ(recorded("cases/vector_update.good").kernels.at(0).limit, "dram");
}

TEST(SourceView, PutsNoRoutinesInstructionsOnTheClosingBrace) {
  EXPECT_THAT(costliest_in(recorded("released/line-samples")).location.text,
              HasSubstr("__global__"))
      << "the kernel as a whole";
  EXPECT_THAT(costliest_in(recorded("stalls/air_state.bad")).location.text, HasSubstr("pow("));
}

TEST(SourceView, IsInTheTerminalOnlyIfAskedFor) {
  const auto text = [](const Diagnosis& diagnosis, reports::Detail source) {
    return reports::terminal_report(diagnosis, false, 0, source);
  };
  const Diagnosis energy = recorded("cases/signal_energy.bad");
  EXPECT_THAT(text(energy, reports::Detail::kUsual), Not(HasSubstr("Source of")));
  EXPECT_THAT(text(energy, reports::Detail::kSources),
              ::testing::ContainsRegex("8 +98% +#{10} +1.07 GB +87% +for \\(int k"));
  EXPECT_THAT(text(recorded("frameworks/cublas.bad"), reports::Detail::kSources),
              HasSubstr("There is no source to show"));
}

double share_of_line(const SourceView& view, std::uint32_t number) {
  for (const LineCost& line : view.lines) {
    if (line.location.line == number) return line.share_of_time;
  }
  throw std::out_of_range("no such line");
}

TEST(SourceView, ChargesPcieOnlyToHostMemory) {
  const SourceView view = recorded("real/host_table.bad").kernels.at(0).source;
  EXPECT_GT(share_of_line(view, 7), 0.95);
  EXPECT_LT(share_of_line(view, 8), 0.01);
}

TEST(SourceView, ChargesTheWaitAtOneAddressToItsAtomic) {
  EXPECT_NEAR(share_of_line(recorded("mistakes/residual_norm.bad").kernels.at(0).source, 11), 0.92,
              0.005);
  EXPECT_GT(share_of_line(recorded("mistakes/residual_norm.good").kernels.at(0).source, 7), 0.9);
}

TEST(SourceView, SaysIfTheSampledWarpsMissedTheWork) {
  const SourceView view = recorded("real/expert_gain.bad").kernels.at(0).source;
  EXPECT_LT(view.share_of_bytes_seen.value(), 0.1);
  EXPECT_EQ(recorded("real/host_table.bad").kernels.at(0).source.share_of_bytes_seen, std::nullopt);
}

}  // namespace
}  // namespace bwprobe::test
