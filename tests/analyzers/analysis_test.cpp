#include "analyzers/analysis.h"
#include "analyzers/compare/counts.h"
#include "analyzers/compare/slowdown.h"
#include "analyzers/device/device_check.h"
#include "analyzers/replay/sampling_plan.h"
#include "capture/capture_file.h"
#include "reports/pages.h"
#include "tests/support/expect.h"
#include "text/names.h"

namespace bwprobe::test {
namespace {

TEST(Kernels, WithOtherShapesOrInOtherRangesAreNotAveraged) {
  Program program;
  program.launch({}, 2);
  program.launch({.duration = 10 * kMicrosecond, .grid = {64}}, 3);
  program.mark(MarkKind::kStart, "epoch", 7);
  program.mark(MarkKind::kPush, "forward");
  program.launch({.duration = 500 * kMicrosecond}, 4);
  program.mark(MarkKind::kPop);
  program.mark(MarkKind::kEnd, "", 7);
  const Capture capture = program.capture();
  const Analysis analysis(capture);
  std::vector<std::string> rows;
  for (const KernelRow& row : analysis.diagnose().kernels)
    rows.push_back(fmt::format("{} {} x {}", row.range, row.launches, row.time));
  EXPECT_THAT(rows,
              ::testing::ElementsAre("epoch/forward 4 x 500000", " 2 x 360000", " 3 x 10000"));
  EXPECT_EQ(analysis.diagnose({"forward"}).kernels.size(), 1);
  EXPECT_EQ(analysis.diagnose({"for"}).kernels.size(), 0);
}

TEST(Kernels, InHundredsOfNumberedRangesAreOneRow) {
  Program program;
  for (int step = 0; step < 100; ++step) {
    program.mark(MarkKind::kPush, fmt::format("step {}", step));
    program.launch({});
    program.mark(MarkKind::kPop);
  }
  const Diagnosis diagnosis = program.diagnose();
  ASSERT_EQ(diagnosis.kernels.size(), 1);
  EXPECT_EQ(diagnosis.kernels[0].range, "step #");
}

TEST(Kernels, GetAVerdict) {
  EXPECT_EQ(diagnose({}).kernels.at(0).verdict, Verdict::kAtCeiling);
  EXPECT_EQ(diagnose({.has_addresses = false}).kernels.at(0).verdict, Verdict::kNotSampled);
  const KernelRow slow = diagnose({.duration = kMillisecond}).kernels.at(0);
  EXPECT_EQ(slow.verdict, Verdict::kSlowUnexplained);
  EXPECT_THAT(slow.evidence, HasSubstr("36% of its ceiling, and no rule has a fix"));
}

TEST(Kernels, HaveTheSameBytesAndEfficiencyFromAddressesAsFromCounters) {
  for (const char* name : {"cases/signal_energy.bad", "cases/array_triad.bad",
                           "cases/channel_affine.good", "cases/matrix_flip.good"}) {
    const KernelRow counted = recorded(name).kernels.at(0);
    const KernelRow derived = recorded(name, View::kCounters).kernels.at(0);
    EXPECT_TRUE(derived.is_derived);
    EXPECT_NEAR(derived.useful_bytes.value() / counted.useful_bytes.value(), 1, 0.02) << name;
    EXPECT_NEAR(derived.load_efficiency.value(), counted.load_efficiency.value(), 0.01) << name;
  }
}

TEST(SamplingPlan, PicksAWarmLaunchOfWhatMattersAndNeverOneThatCommunicates) {
  Program program;
  program.launch({.name = "main", .duration = kMillisecond, .has_addresses = false}, 5);
  program.launch({.name = "trifle", .duration = kMicrosecond, .has_addresses = false});
  program.launch({.name = "ncclDevKernel_AllReduce", .has_addresses = false}, 5);
  const Capture capture = program.capture();
  const std::vector<LaunchKey> plan = sampling_plan(Analysis(capture), View::kCounters);
  ASSERT_EQ(plan.size(), 1);
  EXPECT_EQ(plan[0].name, "main");
  EXPECT_EQ(plan[0].ordinal, 1);
}

TEST(SamplingPlan, SkipsTheCountersOfAMinorKernelAtItsCeiling) {
  Program program;
  program.launch({.name = "major"}, 100);
  program.launch({.name = "minor and sound"}, 3);
  program.launch({.name = "minor and slow", .accesses = {load(4, 512)}}, 3);
  const Capture capture = program.capture();
  std::vector<std::string> names;
  for (const LaunchKey& key : sampling_plan(Analysis(capture), View::kCounters))
    names.push_back(key.name);
  EXPECT_THAT(names, ::testing::ElementsAre("major", "minor and slow"));
}

TEST(SamplingPlan, SkipsTheCountersOfALibrarysMajorKernelAtItsCeilingOnlyAmongMany) {
  const auto counted = [](int trifles, const std::string& library) {
    Program program;
    program.launch({.name = "sound"}, 100);
    program.launch({.name = "slow", .accesses = {load(4, 512)}}, 100);
    for (int i = 0; i < trifles; ++i)
      program.launch({.name = fmt::format("trifle {}", i), .duration = kMicrosecond});
    Capture capture = program.capture();
    for (Site& site : capture.processes[0].sites) site.library = library;
    for (AddressSample& sample : capture.address_samples) sample.entry = {};
    std::set<std::string> names;
    for (const LaunchKey& key : sampling_plan(Analysis(capture), View::kCounters))
      names.insert(key.name);
    return names;
  };
  EXPECT_THAT(counted(40, "PyTorch"), ::testing::ElementsAre("slow"));
  EXPECT_THAT(counted(4, "PyTorch"), ::testing::ElementsAre("slow", "sound"));
  EXPECT_THAT(counted(40, ""), ::testing::ElementsAre("slow", "sound"));
}

TEST(SamplingPlan, DoesNotFillThePlacesOfAModelsSkippedKernelsWithSmallerOnes) {
  Capture capture = recorded_capture("steps/small_model.bad");
  capture.counter_samples.clear();
  const Analysis analysis(capture);
  const std::vector<LaunchKey> counted = sampling_plan(analysis, View::kCounters);
  EXPECT_THAT(counted, ::testing::SizeIs(::testing::AllOf(::testing::Gt(0), ::testing::Le(8))));
  EXPECT_THAT(counted, ::testing::IsSubsetOf(sampling_plan(analysis, View::kAddresses)));
}

TEST(Gaps, DoNotDenyACheckThatFoundSomething) {
  const Diagnosis diagnosis = recorded("real/hinge_grad.bad", View::kCounters);
  EXPECT_EQ(diagnosis.findings.at(0).id, "warp-divergence");
  EXPECT_THAT(diagnosis.gaps.at(0).cost,
              ::testing::ContainsRegex("no full check for .*warp-divergence"));
}

TEST(Gaps, SayWhatAMissingViewCost) {
  EXPECT_TRUE(recorded("cases/signal_energy.good").gaps.empty());
  EXPECT_THAT(recorded("cases/signal_energy.good", View::kAddresses).gaps.at(0).cost,
              HasSubstr("out-of-bounds"));
  EXPECT_THAT(recorded("released/graph-not-counted").gaps.at(0).what, HasSubstr("CUDA graphs"));
}

TEST(Gaps, SayThatAThrottledGpusCeilingsWereNotUsed) {
  const Diagnosis diagnosis = recorded("throttled");
  EXPECT_THAT(diagnosis.gaps.at(0).what, HasSubstr("the GPU ran at 345 of its 1980 MHz"));
  ASSERT_EQ(said(diagnosis), "warning[narrow-access]");
  EXPECT_NEAR(gain(diagnosis), 5.15, 0.25) << "what the fix gave on that GPU";
}

TEST(TimeBreakdown, SeparatesKernelsCopiesAllocationAndIdling) {
  Program program;
  program.call(CallKind::kAlloc, 3 * kMillisecond);
  program.copy(TransferKind::kUpload, 100'000'000, false, 15);
  program.compute(5 * kMillisecond);
  program.launch({}, 10);
  program.sync();
  const TimeBreakdown time = program.diagnose().time;
  EXPECT_EQ(time.kernels, 3.6e6);
  EXPECT_NEAR(time.copies, 2e6, 10);
  EXPECT_EQ(time.allocation, 3e6);
  EXPECT_NEAR(time.idle, 5e6, 2e4);
}

TEST(Merging, SaysASharedFindingOnceAndKeepsSamplesApart) {
  const Diagnosis all =
      merge({recorded("cases/activation_bench.good"), recorded("cases/activation_bench.bad"),
             recorded("cases/activation_bench.bad")});
  EXPECT_EQ(said(all), "error[cache-resident]");
  EXPECT_EQ(all.kernels.size(), 2);
}

TEST(Names, AreDemangledAndShortened) {
  EXPECT_EQ(kernel_name("_Z7averageILi8EEvPKfPfmi"), "average<8>");
  EXPECT_EQ(shorten("std::enable_if<!(false), void>::type gemv::kernel<int>(int)"),
            "gemv::kernel<int>");
  EXPECT_EQ(shorten("void each<at::native::neg(at::Iterator&)::{lambda()#2}::operator()() "
                    "const::{lambda(float)#1}>(int)"),
            "each<neg's lambda>");
  EXPECT_EQ(shorten("sum_rows[abi:v1][abi:cw51cXTL](Array<float>)"), "sum_rows");
  EXPECT_EQ(shorten("void internal::gemvx::kernel<int, int, float>(int)"),
            "gemvx::kernel<int, int, float>");
  EXPECT_EQ(kernel_name("plain_c_name"), "plain_c_name");
  EXPECT_EQ(shorten("void at::native::(anonymous namespace)::vectorized_elementwise_kernel<4, "
                    "at::native::Add<float>, std::array<char*, 3ul> >(int, char*)"),
            "vectorized_elementwise_kernel<4, Add<...>, array<...> >");
}

TEST(DeviceCheck, TellsAHealthyCardFromASlowOrBusyOne) {
  Ceilings ceilings = recorded_capture("gallery").ceilings.at(0);
  EXPECT_EQ(check_device(ceilings).health, Health::kHealthy);
  for (BandwidthPoint& point : ceilings.points) point.bandwidth /= 2;
  EXPECT_EQ(check_device(ceilings).health, Health::kSlow);
  ceilings.doubt = "another process had the GPU";
  EXPECT_EQ(check_device(ceilings).health, Health::kDoubtful);
}

TEST(Rules, EachHaveAPageAndATest) {
  for (std::string id : finding_ids()) {
    for (const char* heading : {"## What it means", "## Why it matters", "## Before", "## After",
                                "## When to ignore it"}) {
      EXPECT_THAT(std::string(reports::page_of(id)), HasSubstr(heading)) << id;
    }
    if (id == kMoreSectors || id == kMoreBytes || id == kSlower) continue;
    std::ranges::replace(id, '-', '_');
    EXPECT_TRUE(std::filesystem::exists(source_path("tests/rules/" + id + "_test.cpp"))) << id;
  }
}

TEST(Findings, WithoutLinesAreToldApartByTheirFunctions) {
  const auto in = [](const char* function) {
    return key_of({.id = "timer-before-sync", .location = Location{.function = function}});
  };
  EXPECT_NE(in("solve"), in("train"));
}

TEST(KernelRows, SayWhyAFaultThatTheyNameIsNoFinding) {
  EXPECT_EQ(recorded("pairs/species_growth.good").kernels.at(1).verdict_text,
            "narrow-access (minor)");
}

}  // namespace
}  // namespace bwprobe::test
