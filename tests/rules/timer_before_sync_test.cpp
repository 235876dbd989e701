#include "tests/support/expect.h"

namespace bwprobe::test {
namespace {

// Times twenty launches, doing `wait` before the second read.
Program timed_with(const std::function<void(Program&)>& wait, const char* line = "time: {:.4f} ms",
                   std::uint32_t stream = 0) {
  Program program;
  program.add_stream(StreamKind::kBlocking);
  program.add_stream(StreamKind::kNonBlocking);
  program.launch({});
  program.sync();
  const double start = program.clock(10);
  program.launch({}, 20, stream);
  wait(program);
  const double time = program.clock(20) - start;
  program.sync();
  program.print(fmt::format(fmt::runtime(line), time));
  return program;
}

void no_wait(Program& /*program*/) {}

TEST(TimerBeforeSync, IsANoteBesideATrueTimeUnlessItsLabelSaysWhatItIs) {
  const auto labelled = [](const std::string& label) {
    Program program;
    program.launch({});
    program.sync();
    const double start = program.clock(30);
    program.launch({}, 10);
    program.compute(137);
    program.print(fmt::format("{}: {:.7f} ms", label, (program.clock(32) - start) / 10));
    program.sync();
    program.print(fmt::format("waited: {:.6f} ms", program.benchmark({})));
    return program.diagnose();
  };
  const Diagnosis plain = labelled("per call");
  EXPECT_EQ(said(plain), "note[timer-before-sync]");
  EXPECT_FALSE(plain.numbers.at(0).is_correct);
  EXPECT_EQ(said(labelled("enqueue time")), "");
}

TEST(TimerBeforeSync, GivesThePrintedAndTheTrueTimeOfARecordedProgram) {
  const Diagnosis bad = recorded("cases/depth_fuse.bad");
  ASSERT_EQ(said(bad), "error[timer-before-sync]");
  EXPECT_EQ(quoted_line(bad), "clock_t end = clock();");
  EXPECT_LT(measured(bad, "printed_seconds"), 20e-6);
  const Diagnosis good = recorded("cases/depth_fuse.good");
  EXPECT_EQ(said(good), "");
  EXPECT_NEAR(measured(bad, "true_seconds") * 1e9 / good.numbers.at(0).printed_value, 1, 0.03);
}

TEST(TimerBeforeSync, NamesTheLineOfARecordedPyTorchScript) {
  const Diagnosis unsynced = recorded("programs/torch_unsynced");
  ASSERT_EQ(alarms(unsynced), "error[timer-before-sync]");
  EXPECT_THAT(quoted_line(unsynced), HasSubstr("time.perf_counter()"));
  EXPECT_EQ(recorded("programs/torch_synced").numbers.at(0).verdict, "correct");
}

TEST(TimerBeforeSync, IsClosedByEveryKindOfWait) {
  EXPECT_EQ(said(timed_with(no_wait).diagnose()), "error[timer-before-sync]");
  EXPECT_EQ(said(timed_with([](Program& p) { p.sync(); }).diagnose()), "");
  EXPECT_EQ(said(timed_with([](Program& p) { p.sync_stream(0); }).diagnose()), "");
  EXPECT_EQ(
      said(timed_with([](Program& p) { p.copy(TransferKind::kDownload, 4, true, 15); }).diagnose()),
      "");
  EXPECT_EQ(said(timed_with([](Program& p) { p.call(CallKind::kFree, 1000); }).diagnose()), "");
  EXPECT_EQ(said(timed_with([](Program& p) {
                   p.record_event(1);
                   p.sync_event(1);
                 }).diagnose()),
            "");
}

TEST(TimerBeforeSync, MayHaveWaitedForAFunctionOnTheHostIfTheGpuIsDone) {
  const auto with = [](bool has_host_function) {
    Program program;
    const Kernel brief{.duration = 2500};
    program.launch(brief);
    program.sync();
    const double start = program.clock(10);
    program.launch(brief, 1000);
    if (has_host_function) program.call(CallKind::kHostFunction, 1000);
    for (Call& call : program.process().calls)
      call.stream = call.kind == CallKind::kHostFunction ? 0 : call.stream;
    program.compute(20'000);
    program.print(fmt::format("{:.5f} ms", program.clock(20) - start));
    return said(program.diagnose());
  };
  EXPECT_THAT(with(false), HasSubstr("timer-before-sync"));
  EXPECT_THAT(with(true), Not(HasSubstr("timer-before-sync")));
}

TEST(TimerBeforeSync, IsNotClosedByAWaitThatOrdersNothing) {
  const auto legacy_sync = [](Program& p) { p.sync_stream(0); };
  EXPECT_EQ(said(timed_with(legacy_sync, "{:.4f} ms", 1).diagnose()), "");
  EXPECT_EQ(said(timed_with(legacy_sync, "{:.4f} ms", 2).diagnose()), "error[timer-before-sync]");
  EXPECT_EQ(said(timed_with([](Program& p) {
                   p.copy(TransferKind::kOnDevice, 4, false, 15);
                 }).diagnose()),
            "error[timer-before-sync]");
}

TEST(TimerBeforeSync, IsLoweredByALabelButNeverHidden) {
  EXPECT_EQ(said(timed_with(no_wait, "enqueue time: {:.4f} ms").diagnose()),
            "note[timer-before-sync]");
  EXPECT_EQ(said(timed_with(no_wait, "MoE dispatch: {:.4f} ms").diagnose()),
            "warning[timer-before-sync]");
  EXPECT_EQ(said(recorded("cases/gain_stage.good")), "");
}

TEST(TimerBeforeSync, IsFoundInAnyStyleAndSparesTheSetUpKernel) {
  constexpr double kGigabytes = 20 * 1.073741824;
  using Style = std::function<std::string(double)>;
  for (const Style& style : std::initializer_list<Style>{
           [](double ms) {
             return fmt::format("1024,{:.4f},{:.1f}", ms / 20, 1e3 * kGigabytes / ms);
           },
           [](double ms) { return fmt::format("Elapsed: 0:00:{:09.6f}", ms / 1e3); },
           [](double ms) { return fmt::format("{:.1f} GB / s", 1e3 * kGigabytes / ms); },
           [](double ms) { return fmt::format("{:.2f} MLUPS", 12345 / ms); },
           [](double ms) { return fmt::format("{:.2f} GFLOP/s", 12345 / ms); }}) {
    for (const bool waits : {true, false}) {
      Program program;
      program.launch({.name = "fill", .duration = 3 * kMillisecond, .accesses = {store(4, 128)}});
      program.launch({});
      program.sync();
      const double start = program.clock(10);
      program.launch({}, 20);
      program.compute(437);
      if (waits) program.sync();
      const std::string line = style(program.clock(20) - start);
      program.sync();
      program.print(line);
      EXPECT_THAT(alarms(program.diagnose()),
                  ::testing::MatchesRegex(waits ? "" : "[a-z]+.timer-before-sync."))
          << line;
    }
  }
}

// The call neither promises to wait nor did.
TEST(TimerBeforeSync, TakesNoFreeOfHostOrPoolMemoryForAWait) {
  for (const CallKind kind : {CallKind::kAllocHost, CallKind::kPoolAlloc}) {
    const auto release = [&](bool blocks) {
      return timed_with([&](Program& program) {
        program.call(kind, kMicrosecond, 0, 7);
        program.call(blocks ? CallKind::kFree : CallKind::kOtherMemory, kMicrosecond, 0, 7);
        program.process().calls.back().kind = CallKind::kFree;
      });
    };
    EXPECT_EQ(said(release(false).diagnose()), "error[timer-before-sync]");
    EXPECT_EQ(said(release(true).diagnose()), "");
  }
}

TEST(TimerBeforeSync, TakesNoPeerCopyOrPageableUploadForAWaitUnlessItWaited) {
  for (const TransferKind kind : {TransferKind::kOther, TransferKind::kUpload}) {
    const auto copy = [&](bool blocks) {
      return timed_with([&](Program& program) {
        program.copy(blocks ? TransferKind::kUpload : TransferKind::kOnDevice, 4096,
                     kind == TransferKind::kUpload, 30);
        program.process().transfers.back().kind = kind;
      });
    };
    EXPECT_EQ(said(copy(false).diagnose()), "error[timer-before-sync]");
    EXPECT_EQ(said(copy(true).diagnose()), "");
  }
}

TEST(TimerBeforeSync, IsOnlyLikelyWithoutAMatchingFigure) {
  for (const char* line : {"123.4 GFLOP/s", "time: {:.0f} ms"}) {
    const Diagnosis diagnosis = timed_with(no_wait, line).diagnose();
    ASSERT_EQ(said(diagnosis), "warning[timer-before-sync]") << line;
    EXPECT_FALSE(diagnosis.findings[0].is_certain);
  }
  EXPECT_EQ(said(timed_with(no_wait, "done").diagnose()), "note[timer-before-sync]");
}

TEST(TimerBeforeSync, GoesByOrderingEvenIfTheGpuKeptUp) {
  Program program;
  const Kernel brief{.duration = 3 * kMicrosecond, .grid = {100}};
  program.launch(brief);
  program.sync();
  const double start = program.clock(10);
  program.launch(brief, 50);
  program.print(fmt::format("{:.4f} ms", program.clock(20) - start));
  EXPECT_EQ(alarms(program.diagnose()), "warning[timer-before-sync]");
}

TEST(TimerBeforeSync, FiresOnAnElapsedTimeThatIsNeverAnswered) {
  Program program;
  program.record_event(1);
  program.launch({});
  program.record_event(2);
  program.call(CallKind::kEventNotReady, 100, 30, 1);
  program.process().calls.back().other = 2;
  EXPECT_EQ(said(program.diagnose()), "error[timer-before-sync]");
  program.elapsed_ms(1, 2);
  EXPECT_EQ(said(program.diagnose()), "");
  EXPECT_EQ(said(recorded("programs/elapsed_too_early")), "error[timer-before-sync]");
}

TEST(TimerBeforeSync, FiresOnAWarmUpThatIsStillRunning) {
  Program program;
  program.launch({}, 10);
  const double start = program.clock(10);
  program.launch({}, 10);
  program.sync();
  program.print(fmt::format("{:.4f} ms", (program.clock(20) - start) / 10));
  const Diagnosis diagnosis = program.diagnose();
  ASSERT_EQ(said(diagnosis), "error[timer-before-sync]");
  EXPECT_EQ(line_of(diagnosis), 10);
  EXPECT_NEAR(diagnosis.numbers.at(0).true_value.value(), 360e3, 1e3);
}

TEST(TimerBeforeSync, LeavesATimerOfOverlappedHostWorkAlone) {
  EXPECT_EQ(said(timed_with([](Program& p) { p.compute(100 * kMillisecond); }).diagnose()), "");
}

TEST(TimerBeforeSync, PointsAtTheCallOfAClockHelper) {
  const Diagnosis diagnosis = recorded("missed/soft_clip_bench.bad");
  ASSERT_EQ(said(diagnosis), "error[timer-before-sync]");
  EXPECT_THAT(quoted_line(diagnosis), HasSubstr("start = nowMs()"));
}

TEST(TimerBeforeSync, TakesAPrintedZeroForTheWholeSpan) {
  Program program;
  program.launch({});
  program.sync();
  const double start = program.clock(10);
  program.launch({}, 100);
  program.print(fmt::format("Time in seconds = {:.2f}", (program.clock(20) - start) / 1e3));
  program.sync();
  EXPECT_NEAR(measured(program.diagnose(), "true_seconds"), 0.036, 0.002);
}

TEST(TimerBeforeSync, IsANoteIfAZeroMayBeAnotherTimers) {
  Program program;
  program.launch({});
  program.sync();
  for (const std::uint32_t line : {3, 4, 5, 6}) program.clock(line);
  const double start = program.clock(10);
  program.launch({}, 100);
  program.print(fmt::format("Time in seconds = {:.2f}", (program.clock(20) - start) / 1e3));
  program.sync();
  EXPECT_EQ(said(program.diagnose()), "note[timer-before-sync]");
}

}  // namespace
}  // namespace bwprobe::test
