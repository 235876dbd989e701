// What holds for all the kernel rules together.

#include "analyzers/analysis.h"
#include "analyzers/replay/sampling_plan.h"
#include "capture/library_code.h"
#include "reports/report.h"
#include "tests/support/expect.h"

namespace bwprobe::test {
namespace {

using ::testing::ElementsAre;

const Kernel kStrided{.duration = 2 * kMillisecond, .accesses = {load(4, 4096), store(4, 4)}};

TEST(Limits, LeaveNoFindingToAFixThatDoesNotLowerThem) {
  Kernel kernel{.duration = 300 * kMicrosecond,
                .accesses = {load(1, 1), store(1, 1)},
                .counters = {{Metric::kIssuePercent, 20}}};
  EXPECT_EQ(said(diagnose(kernel)), "warning[narrow-access]");
  kernel.counters[Metric::kTextureFilterPercent] = 95;
  const Diagnosis diagnosis = diagnose(kernel);
  EXPECT_EQ(said(diagnosis), "");
  EXPECT_EQ(diagnosis.kernels.at(0).limit, "texture");
}

TEST(Limits, ExcuseFloatingPointWorkButNotIndexing) {
  const auto busy_with = [](Metric pipeline) {
    return diagnose({.duration = 3 * kMillisecond,
                     .counters = {{Metric::kIssuePercent, 90}, {pipeline, 80}}})
        .kernels.at(0);
  };
  EXPECT_EQ(busy_with(Metric::kFmaPercent).evidence, "");
  EXPECT_THAT(busy_with(Metric::kAluPercent).evidence, HasSubstr("bound by integer arithmetic"));
  EXPECT_THAT(diagnose({.duration = 3 * kMillisecond, .counters = {{Metric::kAtomicPercent, 90}}})
                  .kernels.at(0)
                  .evidence,
              HasSubstr("bound by atomics"));
  EXPECT_THAT(diagnose({.duration = 3 * kMillisecond,
                        .counters = {{Metric::kFmaPercent, 35}, {Metric::kMultiplyPercent, 70}}})
                  .kernels.at(0)
                  .evidence,
              HasSubstr("bound by integer arithmetic"));
}

TEST(ManySlowInstances, AreNoCleanReportThoughEachIsSmall) {
  Program program;
  for (int i = 0; i < 25; ++i) {
    program.launch({.name = fmt::format("_Z1kILi{}EEvPf", i),
                    .duration = 3 * kMillisecond,
                    .counters = {{Metric::kIssuePercent, 10}}});
  }
  program.sync();
  EXPECT_THAT(reports::terminal_report(program.diagnose(), false),
              HasSubstr("there may be more to gain"));
}

TEST(UsefulBytes, AreUnknownBehindATextureWithoutCounters) {
  const Diagnosis diagnosis =
      diagnose({.accesses = {store(4, 4)}, .code = {{CodeKind::kUnseenAccess, 1}}});
  EXPECT_EQ(said(diagnosis), "");
  EXPECT_EQ(diagnosis.kernels.at(0).useful_bytes, std::nullopt);
  EXPECT_THAT(diagnosis.gaps.at(0).what, HasSubstr("use textures"));
}

TEST(UsefulBytes, ComeFromDramAfterAFlush) {
  for (const bool flushes : {true, false}) {
    Program program;
    for (int i = 0; i < 200; ++i) {
      if (flushes) program.copy(TransferKind::kOnDevice, 64 * kMiB, false, 5);
      program.launch({.duration = 7 * kMicrosecond, .grid = {2048}});
      program.sync();
    }
    const Diagnosis diagnosis = program.diagnose();
    EXPECT_EQ(diagnosis.kernels.at(0).ceiling, flushes ? 3000 : 5000);
    if (flushes) {
      EXPECT_EQ(said(diagnosis), "");
    }
  }
}

TEST(LaunchShapes, OfOneKernelAreSampledAndWeighedTogether) {
  Program program;
  for (std::uint32_t i = 0; i < 200; ++i) {
    Kernel kernel = kStrided;
    kernel.grid.x -= i;
    kernel.has_addresses = i == 100;
    program.launch(kernel);
  }
  program.sync();
  const Capture capture = program.capture();
  EXPECT_EQ(sampling_plan(Analysis(capture), View::kAddresses).size(), 1);
  const Diagnosis diagnosis = program.diagnose();
  EXPECT_EQ(said(diagnosis), "warning[uncoalesced-strided]");
  EXPECT_THAT(diagnosis.gaps, ElementsAre());
  EXPECT_THAT(reports::terminal_report(diagnosis, false), HasSubstr("(200 shapes)"));
}

TEST(Instances, OfATemplateHaveOneFindingThatMattersAsTheirSum) {
  Program program;
  for (int i = 0; i < 40; ++i) {
    Kernel kernel = kStrided;
    kernel.name = fmt::format("_Z1kILi{}EEvPf", i);
    program.launch(kernel);
  }
  program.sync();
  EXPECT_EQ(said(program.diagnose()), "warning[uncoalesced-strided]");
}

TEST(ASweepOfBlockSizes, GetsANoteThatNamesTheBest) {
  Program program;
  program.launch({.duration = 800 * kMicrosecond, .grid = {1 << 20}, .block = {32}}, 5);
  program.launch({.duration = 380 * kMicrosecond, .grid = {1 << 18}, .block = {128}}, 5);
  program.launch({}, 5);
  program.sync();
  const Diagnosis diagnosis = program.diagnose();
  EXPECT_EQ(said(diagnosis), "note[low-occupancy]");
  EXPECT_THAT(evidence(diagnosis), HasSubstr("256 threads do best"));
}

TEST(ASweepOfBlockSizes, HasItsBestSampledThoughThatHasLittleOfTheTime) {
  Program program;
  for (const std::uint32_t threads : {32, 64, 128, 256}) {
    program.launch({.duration = (threads == 128 ? 1 : 40) * kMillisecond,
                    .grid = {(1 << 25) / threads},
                    .block = {threads},
                    .has_addresses = false});
  }
  program.sync();
  const Capture capture = program.capture();
  EXPECT_THAT(sampling_plan(Analysis(capture), View::kCounters),
              ::testing::Contains(::testing::Field(&LaunchKey::block, Dim3{128})));
}

TEST(AKernelWithManyShapes, IsNoSetUpThoughEachRunsOnce) {
  Program program;
  for (std::uint32_t i = 0; i < 40; ++i) {
    Kernel slow = kStrided;
    slow.name = "slow";
    slow.grid.x -= i;
    program.launch(slow);
  }
  program.print(fmt::format(
      "{:.5f} ms", program.benchmark({.duration = 2 * kMillisecond, .has_addresses = false})));
  EXPECT_EQ(alarms(program.diagnose()), "warning[uncoalesced-strided]");
}

TEST(ASingleLaunch, WithNearlyAllTheTimeIsNoSetUp) {
  Program program;
  Kernel slow = kStrided;
  slow.name = "slow";
  program.launch(slow);
  program.print(fmt::format("{:.5f} ms", program.benchmark({.duration = 5000, .grid = {100}})));
  EXPECT_EQ(alarms(program.diagnose()), "warning[uncoalesced-strided]");
}

TEST(Ignoring, AKernelsCauseUncoversItsNext) {
  Kernel kernel = kStrided;
  kernel.counters = {{Metric::kSharedWavefronts, 3e8}, {Metric::kSharedConflicts, 2.9e8}};
  Program program;
  program.benchmark(kernel);
  const Capture capture = program.capture();
  const Analysis analysis(capture);
  const Diagnosis all = analysis.diagnose();
  ASSERT_EQ(all.findings.size(), 1);
  const Diagnosis rest = analysis.diagnose({.accepted = {{all.findings[0].id}}});
  ASSERT_EQ(rest.findings.size(), 2);
  EXPECT_EQ(std::ranges::count_if(rest.findings, &Finding::is_ignored), 1);
}

TEST(Ignoring, AFaultOfTheHostUncoversItsKernels) {
  Program program;
  program.launch({.duration = 7 * kMicrosecond,
                  .grid = {64},
                  .accesses = {load(4, 4096), store(4, 4)},
                  .shift_each_launch = 64 * kMiB},
                 500);
  const Capture capture = program.capture();
  EXPECT_EQ(said(Analysis(capture).diagnose()), "warning[launch-bound]");
  EXPECT_NE(Analysis(capture).diagnose({.accepted = {{"launch-bound"}}}).kernels.at(0).finding_id,
            "launch-bound");
}

TEST(Ignoring, OneKernelsTimerLeavesAnothersOnTheSameLine) {
  Program program;
  for (const char* name : {"first", "second"}) {
    const double start = program.clock(10);
    program.launch({.name = name}, 20);
    program.compute(name[0]);
    program.print(fmt::format("{:.6f} ms", program.clock(20) - start));
    program.sync();
  }
  const Capture capture = program.capture();
  EXPECT_EQ(Analysis(capture).diagnose().findings.size(), 1);
  const Diagnosis rest = Analysis(capture).diagnose({.accepted = {{"timer-before-sync", "first"}}});
  EXPECT_EQ(std::ranges::count(rest.findings, false, &Finding::is_ignored), 1);
}

TEST(SourceText, ChangesNoFinding) {
  const auto verdicts = [](const Capture& capture) {
    std::vector<std::tuple<std::string, Severity, std::uint32_t, std::string, double>> all;
    for (const Finding& finding : Analysis(capture).diagnose().findings) {
      all.emplace_back(finding.id, finding.severity, finding.location ? finding.location->line : 0,
                       finding.fix, finding.gain ? finding.gain->factor() : 0);
    }
    return all;
  };
  for (const std::string& name : recorded_names({"cases", "pairs", "patterns", "reported"})) {
    Capture capture = recorded_capture(name);
    const auto with_text = verdicts(capture);
    for (AddressSample& sample : capture.address_samples) {
      for (Instruction& access : sample.instructions) access.location.text.clear();
    }
    for (StallSample& sample : capture.stall_samples) {
      for (CodePlace& place : sample.places) place.location.text.clear();
    }
    EXPECT_EQ(verdicts(capture), with_text) << name;
  }
}

TEST(ALibrary, IsNotWhateverBearsItsName) {
  EXPECT_EQ(kernel_library_of("/usr/lib/libcublasLt.so.13"), "cuBLAS");
  EXPECT_EQ(kernel_library_of("/cuda/include/cub/device/device_scan.cuh"), "CUB");
  for (const char* own : {"/src/libcufft_demo/main.cu", "/src/libnpp_port.cu",
                          "/src/libcublas_bench/libmine.so", "libnccl.cu"})
    EXPECT_EQ(kernel_library_of(own), "") << own;
}

TEST(ASignature, ExcusesAnIdleKernelOnlyIfItHoldsNoPointerOrStruct) {
  const auto idle = [](const char* name) {
    return said(diagnose({.name = name, .duration = 85 * kMicrosecond, .accesses = {}}));
  };
  EXPECT_EQ(idle("_Z1k6Params"), "error[no-memory-traffic]");
  EXPECT_EQ(idle("_Z1kjf"), "");
}

TEST(Notes, GiveWayToOneWithFarMoreToGain) {
  const Access strided{.offset = [](std::uint64_t t, std::uint64_t i) { return 8 * (t + 512 * i); },
                       .iterations = 4096};
  const Kernel kernel{.duration = 2 * kMillisecond, .grid = {2}, .accesses = {strided}};
  EXPECT_EQ(said(diagnose(in_a_loop(kernel, Carried::kUnfollowed))), "note[small-grid]");
}

TEST(AGridWithFewThreads, IsBlamedBeforeItsScatteredLoads) {
  Access scattered = load(4, 4);
  scattered.iterations = 100;
  scattered.offset = [](std::uint64_t thread, std::uint64_t i) {
    return (thread * thread * 7919 + i * 104729) % kMiB * 128;
  };
  EXPECT_EQ(said(diagnose({.duration = 80 * kMicrosecond, .grid = {2}, .accesses = {scattered}})),
            "warning[small-grid]");
}

}  // namespace
}  // namespace bwprobe::test
