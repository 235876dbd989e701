#include "analyzers/compare/compare.h"

#include "capture/error.h"
#include "reports/comparison_text.h"
#include "tests/support/expect.h"

namespace bwprobe::test {
namespace {

using ::testing::ElementsAre;
using ::testing::StartsWith;
using ::testing::UnorderedElementsAre;

Comparison compared(const Diagnosis& before, const Diagnosis& after,
                    const std::vector<NamedPair>& pairs = {},
                    const std::vector<Accepted>& accepted = {}) {
  return compare({"before", before}, {"after", after}, pairs, accepted);
}

Diagnosis running(const std::vector<Kernel>& kernels) {
  Program program;
  for (const Kernel& kernel : kernels) program.launch(kernel, 10);
  program.sync();
  return program.diagnose();
}

// As "new bank-conflict", for warnings and errors.
std::vector<std::string> changes(const Comparison& comparison) {
  std::vector<std::string> list;
  for (const auto& [finding, status, _] : comparison.findings) {
    if (trips_gate(finding, Severity::kWarning))
      list.push_back(fmt::format("{} {}", reports::name_of(status), finding.id));
  }
  return list;
}

std::vector<std::string> pairs_of(const Comparison& comparison) {
  std::vector<std::string> list;
  for (const KernelChange& change : comparison.kernels)
    list.push_back(fmt::format("{}>{}", change.before ? change.before->name : "",
                               change.after ? change.after->name : ""));
  return list;
}

const Kernel kStrided = {.duration = 900 * kMicrosecond, .accesses = {load(4, 512), store(4, 4)}};

TEST(Compare, NamesWhyEightTilesAreSlowerThanOneAndSeesTheFix) {
  const Diagnosis one = gallery("tile-transform/one-tile:large");
  const Diagnosis eight = gallery("tile-transform/eight-tiles:large");
  const Comparison worse = compared(one, eight);
  EXPECT_EQ(worse.headline,
            "Regression: uncoalesced row-per-thread access in transform_eight_tiles at "
            "tile_transform.cu:38; the kernel is now 5.9x slower than transform_one_tile (251 us "
            "-> 1.48 ms).");
  EXPECT_THAT(changes(worse), ElementsAre("new uncoalesced-row-per-thread"));
  EXPECT_EQ(worse.time.at(0).trend, Trend::kSlower);

  const Comparison better = compared(eight, one);
  EXPECT_THAT(better.headline, StartsWith("Fixed: uncoalesced row-per-thread access"));
  EXPECT_THAT(changes(better), ElementsAre("fixed uncoalesced-row-per-thread"));
}

TEST(Compare, SeesEveryRecordedFaultComeAndGo) {
  int pairs = 0;
  for (const auto& row : table_rows("tests/pairs/cases.tsv")) {
    const std::string name = recorded_name("pairs", row.at(0));
    if (!std::filesystem::exists(recorded_path(name + ".bad"))) continue;
    const Diagnosis bad = recorded(name + ".bad");
    const Diagnosis good = recorded(name + ".good");
    const auto with_those_of_both = [&](const std::string& status) {
      std::vector<std::string> all = {status + bad.findings.at(0).id};
      if (row.at(4) == "slow") all.push_back("unchanged " + good.findings.at(0).id);
      return all;
    };
    EXPECT_EQ(changes(compared(good, bad)), with_those_of_both("new "));
    EXPECT_EQ(changes(compared(bad, good)), with_those_of_both("fixed "));
    EXPECT_EQ(changes(compared(bad, bad)), with_those_of_both("unchanged "));
    ++pairs;
  }
  EXPECT_EQ(pairs, 16);
}

TEST(Compare, SeesEveryRecordedFaultOfALimitComeAndGo) {
  for (const std::string name :
       {"account_totals", "air_state", "expert_gain", "feature_expand", "hinge_grad", "host_table",
        "rgba_copy", "row_scale", "shrinking_sweep", "token_probs", "weight_unpack"}) {
    const Diagnosis bad = recorded("real/" + name + ".bad");
    const Diagnosis good = recorded("real/" + name + ".good");
    EXPECT_THAT(changes(compared(good, bad)), ::testing::Contains("new " + bad.findings.at(0).id));
    EXPECT_THAT(changes(compared(bad, good)),
                ::testing::Contains("fixed " + bad.findings.at(0).id));
  }
}

TEST(Compare, SeesAFaultComeAndGoThatLeavesTheProgramsCallsAsTheyWere) {
  const Diagnosis compiling = recorded("real/prompt_bias.bad");
  const Diagnosis compiled = recorded("real/prompt_bias.good");
  EXPECT_THAT(changes(compared(compiled, compiling)), ElementsAre("new recompile-in-loop"));
  EXPECT_THAT(changes(compared(compiling, compiled)), ElementsAre("fixed recompile-in-loop"));

  const Diagnosis faulting = recorded("cases/vector_update.bad");
  Diagnosis calm = faulting;
  calm.findings.clear();
  EXPECT_THAT(changes(compared(calm, faulting)), ElementsAre("unchanged managed-memory-faults"));
  calm.interruptions.migrated_bytes /= 4;
  EXPECT_THAT(changes(compared(calm, faulting)), ElementsAre("new managed-memory-faults"));
}

Diagnosis waiting_on_events(int waits) {
  Program program;
  for (int i = 0; i < 40; ++i) {
    program.launch({.duration = 40 * kMicrosecond, .has_addresses = false});
    program.record_event(1);
    if (i >= waits) continue;
    program.sync_event(1);
    program.compute(60 * kMicrosecond);
  }
  program.sync();
  return program.diagnose();
}

TEST(Compare, SeesWaitsOnAnEventComeAndGo) {
  const Diagnosis flowing = waiting_on_events(0);
  const Diagnosis waiting = waiting_on_events(40);
  EXPECT_THAT(changes(compared(flowing, waiting)), ElementsAre("new sync-in-loop"));
  EXPECT_THAT(changes(compared(waiting, flowing)), ElementsAre("fixed sync-in-loop"));

  Diagnosis under_the_threshold = waiting_on_events(38);
  under_the_threshold.findings.clear();
  EXPECT_THAT(changes(compared(under_the_threshold, waiting)),
              ElementsAre("unchanged sync-in-loop"));
}

TEST(Compare, PairsALoopWithWhatReplacedItAndNotWithItsWarmUp) {
  const KernelChange main =
      compared(recorded("mistakes/warmed_steps.bad"), recorded("mistakes/warmed_steps.good"))
          .kernels.at(0);
  EXPECT_EQ(main.before.value().grid.count(), 4);
  EXPECT_EQ(main.after.value().grid.count(), 1600);
}

TEST(Compare, KeepsShapesPairedWhenAnotherOneTakesMostTime) {
  const Kernel small = {.duration = 90 * kMicrosecond, .grid = {32768}};
  Kernel slowed = small;
  slowed.duration *= 10;
  for (const KernelChange& change : compared(running({{}, small}), running({{}, slowed})).kernels)
    EXPECT_EQ(change.before.value().grid, change.after.value().grid);
}

TEST(Compare, DoesNotPutOtherTimeDownToACountThatGrew) {
  EXPECT_EQ(compared(recorded("released/gallery"), recorded("gallery")).headline,
            "New warning: more bytes copied between the host and the GPU.");
}

TEST(Compare, NamesAFrameworksKernelAsItsTableDoes) {
  EXPECT_THAT(
      compared(recorded("frameworks/torchrun.bad"), recorded("frameworks/torchrun.good")).headline,
      HasSubstr(
          "mul: vectorized_elementwise_kernel is now 4.2x faster than mul: elementwise_kernel"));
}

TEST(Compare, FindsNothingBetweenAnyTwoOfTenRecordings) {
  std::vector<Diagnosis> runs(10);
  for (std::size_t i = 0; i < runs.size(); ++i) runs[i] = recorded(fmt::format("repeats/{}", i));
  for (const Diagnosis& before : runs) {
    for (const Diagnosis& after : runs) {
      const Comparison comparison = compared(before, after);
      EXPECT_THAT(comparison.headline, StartsWith("No change"));
      for (const FindingChange& change : comparison.findings)
        EXPECT_EQ(change.status, Status::kUnchanged);
    }
  }
}

TEST(Compare, CallsASmallDifferenceNoise) {
  const auto trend = [](Time after) {
    return compared(running({{}}), running({{.duration = after}})).kernels.at(0).trend;
  };
  EXPECT_EQ(trend(372 * kMicrosecond), Trend::kWithinNoise);
  EXPECT_EQ(trend(400 * kMicrosecond), Trend::kSlower);
  EXPECT_EQ(trend(300 * kMicrosecond), Trend::kFaster);
}

TEST(Compare, ASlowRunnerMakesNoFindingNewButTheSlowdown) {
  Kernel kernel = {.duration = 90 * kMicrosecond, .accesses = {load(4, 8), store(4, 4)}};
  const Diagnosis calm = running({kernel});
  kernel.duration *= 4;
  const Diagnosis noisy = running({kernel});
  ASSERT_EQ(alarms(calm), "");
  ASSERT_NE(alarms(noisy), "");
  Comparison comparison = compared(calm, noisy);
  add_slowdown(comparison);
  EXPECT_THAT(changes(comparison), ElementsAre("new slower", StartsWith("unchanged")));
  EXPECT_THAT(compared(calm, noisy).headline, HasSubstr("accesses and launch are the same"));
  EXPECT_THAT(changes(compared(noisy, calm)), ElementsAre());
}

TEST(Compare, GatesOnCountsThatCostNoTimeYet) {
  const Diagnosis packed =
      running({{.duration = 4 * kMicrosecond, .grid = {512}, .accesses = {load(4, 4)}}});
  const Diagnosis spread =
      running({{.duration = 4 * kMicrosecond, .grid = {512}, .accesses = {load(4, 32)}}});
  EXPECT_THAT(changes(compared(packed, spread)), ElementsAre("new more-sectors-per-request"));
  EXPECT_THAT(
      changes(compared(recorded("cases/array_triad.good"), recorded("cases/array_triad.bad"))),
      ElementsAre());
  const Kernel two_inputs = {.duration = 540 * kMicrosecond,
                             .accesses = {load(16, 16), load(16, 16, 2), store(16, 16)}};
  EXPECT_THAT(changes(compared(running({{}}), running({two_inputs}))),
              ElementsAre("new more-bytes-moved"));
  EXPECT_THAT(changes(compared(running({two_inputs}), running({{}}))), ElementsAre());
}

TEST(Compare, TakesWiderLoadsAndFusedLaunchesForNoRegression) {
  const Kernel narrow = {.grid = {4 * 131072}, .accesses = {load(4, 4), store(4, 4)}};
  EXPECT_THAT(changes(compared(running({narrow}), running({{}}))), ElementsAre());
  Program many;
  many.launch({.duration = 90 * kMicrosecond, .grid = {32768}}, 40);
  EXPECT_THAT(changes(compared(many.diagnose(), running({{}}))), ElementsAre());
}

TEST(Compare, CountsBytesCopiedToTheGpu) {
  const auto uploading = [](std::uint64_t bytes) {
    Program program;
    program.copy(TransferKind::kUpload, bytes, false, 5);
    program.launch({}, 10);
    return program.diagnose();
  };
  EXPECT_THAT(changes(compared(uploading(8 * kMiB), uploading(16 * kMiB))),
              ElementsAre("new more-bytes-moved"));
  EXPECT_THAT(changes(compared(uploading(8 * kMiB), uploading(9 * kMiB))), ElementsAre());
}

TEST(Compare, FollowsAFindingAcrossARenameAndAMovedLine) {
  Kernel moved = kStrided;
  moved.name = "renamed";
  std::swap(moved.accesses[0], moved.accesses[1]);
  const Comparison comparison = compared(running({kStrided}), running({moved}));
  EXPECT_EQ(comparison.kernels.at(0).pairing, Pairing::kAsRenamed);
  EXPECT_THAT(changes(comparison), ElementsAre("unchanged uncoalesced-strided"));
}

TEST(Compare, LeavesAmbiguousKernelsForTheUserToPair) {
  const Diagnosis before = running({{.name = "a"}, {.name = "b"}});
  const Diagnosis after = running({{.name = "c"}, {.name = "d"}});
  EXPECT_THAT(pairs_of(compared(before, after)), UnorderedElementsAre("a>", "b>", ">c", ">d"));
  EXPECT_THAT(pairs_of(compared(before, after, {{"a", "d"}})), UnorderedElementsAre("a>d", "b>c"));
  EXPECT_THROW(compared(before, after, {{"c", "a"}}), InputError);
  EXPECT_THAT(pairs_of(compared(before, running({{.name = "b"}, {.name = "c", .grid = {64}}}))),
              UnorderedElementsAre("a>", "b>b", ">c"));
}

TEST(Compare, DoesNotCallFixedWhatItCouldNotSee) {
  Kernel unsampled = kStrided;
  unsampled.has_addresses = false;
  const Comparison comparison = compared(running({kStrided}), running({unsampled}));
  EXPECT_THAT(changes(comparison), ElementsAre("not rechecked uncoalesced-strided"));
  EXPECT_THAT(comparison.headline, HasSubstr("could not be checked again"));
}

TEST(Compare, DoesNotCallNewOrFixedWhatOnlyOneSideSampled) {
  Kernel unsampled = kStrided;
  unsampled.has_addresses = false;
  EXPECT_THAT(changes(compared(running({unsampled}), running({kStrided}))),
              ElementsAre("unchanged uncoalesced-strided"));
  EXPECT_THAT(changes(compared(running({{.has_addresses = false}}), running({kStrided}))),
              ElementsAre("new uncoalesced-strided"));
  EXPECT_THAT(changes(compared(recorded("pairs/price_momentum.bad"),
                               recorded("pairs/price_momentum.bad", View::kAddresses))),
              ElementsAre("not rechecked out-of-bounds", "not rechecked narrow-access"));
  EXPECT_THAT(
      changes(compared(recorded("cases/signal_energy.bad"), recorded("cases/table_bias.bad"))),
      ElementsAre("new launch-failed", "not rechecked uncoalesced-row-per-thread"));
}

TEST(Compare, CallsAKnownFaultNewIfItGotMuchWorse) {
  const Kernel mild = {.duration = 300 * kMicrosecond, .accesses = {load(4, 16), store(4, 4)}};
  ASSERT_EQ(alarms(running({mild})), "warning[uncoalesced-strided]");
  EXPECT_THAT(changes(compared(running({mild}), running({kStrided}))),
              ElementsAre("new uncoalesced-strided"));
  EXPECT_THAT(changes(compared(running({kStrided}), running({mild}))),
              ElementsAre("unchanged uncoalesced-strided"));
}

TEST(Compare, KeepsAnAcceptedFindingListed) {
  const auto with = [](const std::string& kernel) {
    return compared(running({{}}), running({kStrided}), {}, {{"uncoalesced-strided", kernel}});
  };
  EXPECT_THAT(changes(with("kernel")), ElementsAre());
  EXPECT_TRUE(with("").findings.at(0).finding.is_ignored);
  EXPECT_THAT(changes(with("kern")), ElementsAre("new uncoalesced-strided"));
}

TEST(Compare, WarnsOfDifferentGpusViewsAndPrograms) {
  const Diagnosis energy = recorded("cases/signal_energy.bad");
  EXPECT_THAT(compared(energy, recorded("pairs/plate_heat.good")).warnings,
              ElementsAre(HasSubstr("unrelated programs")));
  EXPECT_THAT(compared(energy, recorded("pairs/plate_heat.good")).headline,
              HasSubstr("may be unrelated programs"));
  for (const TimeChange& change : compared(energy, recorded("cases/depth_fuse.good")).time)
    EXPECT_EQ(change.trend, Trend::kNotJudged) << change.part;
  for (const FindingChange& change : compared(energy, recorded("cases/relu_op.bad")).findings)
    EXPECT_NE(change.status, Status::kFixed);
  EXPECT_THAT(compared(energy, recorded("cases/signal_energy.bad", View::kCounters)).warnings,
              ElementsAre(HasSubstr("different views")));
  EXPECT_THAT(compared(running({{}}), recorded("cases/signal_energy.good")).warnings,
              ::testing::Contains(HasSubstr("different GPUs")));
  EXPECT_THAT(compared(running({{}}), running({{}})).warnings, ElementsAre());
}

TEST(Gate, KnowsAKernelByAnyOfItsNames) {
  const Finding finding{.id = "tail-wave", .kernel = "flip<32, float>"};
  for (const char* name : {"flip", "image::flip", "flip<32,float>", "void flip<32, float>(int*)"})
    EXPECT_TRUE((Accepted{"tail-wave", name}.covers(finding))) << name;
  for (const char* name : {"fli", "flip<33, float>", "flipper"})
    EXPECT_FALSE((Accepted{"tail-wave", name}.covers(finding))) << name;
}

}  // namespace
}  // namespace bwprobe::test
