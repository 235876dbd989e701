#include "analyzers/timing/figures.h"
#include "tests/support/expect.h"

namespace bwprobe::test {
namespace {

// Times in nanoseconds and bandwidths in GB/s; "?" for a figure without a scale.
std::string figures_in(const std::vector<std::string>& lines) {
  std::vector<OutputLine> output;
  output.reserve(lines.size());
  for (const std::string& line : lines) output.push_back({0, line});
  std::vector<std::string> found;
  for (const Figure& figure : find_figures(output)) {
    const char* kind = figure.quantity == Quantity::kBandwidth ? "GB/s" : "ns";
    found.push_back(figure.scale == 0 ? "?"
                                      : fmt::format("{:g}{}", figure.value * figure.scale, kind));
  }
  return fmt::format("{}", fmt::join(found, " "));
}

TEST(Figures, TakeTheirUnitFromAfterOrBefore) {
  for (const char* line :
       {"took 1.5 ms", "1.5ms/frame", "ms=1.5", "time_ms: 1.5", "Time (ms): 1.5", "elapsedMs = 1.5",
        "1500 \u00b5s", "1500 microseconds", "1.5e-03 s", "1.5E-3 sec", "1,500 us", "1,5 ms",
        "\x1b[32m1.5\x1b[0m ms", "float4 n=1024 time [ms] 1.5", "[0.123456] step 3: 1.5 ms",
        "12:34:56.789 done in 1.5 msec"}) {
    EXPECT_EQ(figures_in({line}), "1.5e+06ns") << line;
  }
}

TEST(Figures, TellDecimalFromBinaryBandwidths) {
  EXPECT_EQ(figures_in({"2 GB/s", "2 GiB/s", "2000 MB/s", "2 GBps", "bandwidth = 2.0", "2 GB"}),
            "2GB/s 2.14748GB/s 2GB/s 2GB/s 2GB/s");
  EXPECT_EQ(figures_in({"ms=2 gbps=3"}), "2e+06ns 3GB/s");
}

TEST(Figures, AreNotTheDigitsOfAName) {
  EXPECT_EQ(figures_in({"time in ms of CAS.64(loop) = 1.5"}), "1.5e+06ns");
}

TEST(Figures, TellBitsFromBytes) {
  EXPECT_EQ(figures_in({"16 Gb/s", "16 Gbps", "16 Gbit/s", "2 gb/s", "2e9 B/s", "2 GB / s"}),
            "2GB/s 2GB/s 2GB/s 2GB/s 2GB/s 2GB/s");
}

TEST(Figures, MayBeHoursMinutesAndSeconds) {
  EXPECT_EQ(figures_in({"took 0:00:00.0015", "Elapsed: 00:01:02.5"}), "1.5e+06ns 6.25e+10ns");
  EXPECT_EQ(figures_in({"0:00:00.0015", "[scale: 1.5 ms] done"}), "1.5e+06ns 1.5e+06ns");
  EXPECT_EQ(figures_in({"at 14:01:02.5", "[00:00:01.5] go", "00:00:01.5 go"}), "");
}

TEST(Figures, AreRoundIfAPersonCouldHaveTypedThem) {
  const auto is_round = [](const char* text) {
    const std::vector<OutputLine> output = {{0, text}};
    return find_figures(output).at(0).is_round();
  };
  for (const char* text : {"0.25 s", "0.7500 ms", "3.35 TB/s", "2039 GB/s", "2039.0 GB/s"})
    EXPECT_TRUE(is_round(text)) << text;
  for (const char* text : {"0.1841 ms", "2915.9 GB/s", "171234 GB/s"})
    EXPECT_FALSE(is_round(text)) << text;
}

TEST(Figures, TakeTheirUnitFromATablesHeader) {
  EXPECT_EQ(figures_in({"size    time [us]   GB/s", "  16         2.50    3.0"}), "2500ns 3GB/s");
  EXPECT_EQ(figures_in({"n,time_us,gbps", "100,250,3"}), "250000ns 3GB/s");
  EXPECT_EQ(figures_in({"| MiB | us |", "| 16 | 2.5 |"}), "2500ns");
}

TEST(Figures, WithoutAUnitNeedAWordForTimeOrManyDigits) {
  EXPECT_EQ(figures_in({"elapsed: 0.25", "0.00123456", "719.4 GFLOP/s"}), "? ? ?");
  EXPECT_EQ(figures_in({"N = 1048576", "error 0.5", "iteration 12 of 100", "1e99999 ms"}), "");
}

TEST(Figures, AreNeverSoLargeOrFineThatArithmeticOverflows) {
  EXPECT_EQ(figures_in({"1e305 s", "0e305 s", "1e-305 GB/s"}), "");
}

TEST(Figures, TakeASizeOverAnythingButSecondsForNoBandwidth) {
  EXPECT_EQ(figures_in({"2 MB/iter", "8 GB/node", "3 GB/s/GPU"}), "3GB/s");
}

TEST(Figures, AreToldFromTimestamps) {
  EXPECT_EQ(figures_in({"float4:1.5 ms"}), "1.5e+06ns");
  EXPECT_EQ(figures_in({"[2.5s] ok", "[t=2.5s] ok", "[INFO 2.5s] ok"}), "");
}

TEST(Figures, TellCommasOfColumnsFromThoseOfNumbersAndProse) {
  EXPECT_EQ(figures_in({"1024,0.2437,10"}), "?");
  EXPECT_EQ(figures_in({"n, time_us", "256,243.7"}), "243700ns");
  EXPECT_EQ(figures_in({"One second, please", "scale<float,true>", "1,500.5 us"}), "1.5005e+06ns");
}

TEST(Figures, TakeNoUnitFromALineOfProse) {
  for (const char* line : {"The second one", "Let's go", "Let us go", "Micro benchmark"})
    EXPECT_EQ(figures_in({line, "took 0.25"}), "?") << line;
}

}  // namespace
}  // namespace bwprobe::test
