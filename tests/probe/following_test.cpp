#include <gmock/gmock.h>

#include <memory>

#include "analyzers/analysis.h"
#include "probe/addresses/extents.h"
#include "probe/addresses/live_writes.h"
#include "probe/addresses/moved_extents.h"
#include "probe/addresses/padding.h"
#include "reports/report.h"
#include "tests/support/plans.h"
#include "tests/support/recorded.h"
#include "tests/support/sector_sets.h"

namespace bwprobe::probe {
namespace {

using test::add;
using test::kFirstSector;

constexpr std::uint64_t kSectors = 1 << 20;
constexpr unsigned kBlocks = 4096;

SampledSectors sample_of(const SectorSet& set) {
  SampledSectors sample{.weight = std::uint64_t{1} << set.lowest_level};
  for_each_entry(set,
                 [&](const SectorEntry& one, std::uint64_t) { sample.entries.push_back(one); });
  return sample;
}

TEST(Extents, AreTheBuffersWithTheirUsesAndOrder) {
  const auto set = std::make_unique<SectorSet>();
  for (std::uint64_t i = 0; i < kSectors; ++i) {
    add(*set, {kFirstSector + i, ~0U, 0, static_cast<unsigned>(i / 64 % kBlocks), 32});
    add(*set, {kFirstSector + 2 * kSectors + i, ~0U, 0,
               static_cast<unsigned>(i * i * 2654435761U >> 20 & (kBlocks - 1)), 96});
  }
  const std::vector<Extent> read = extents_of(sample_of(*set), &SectorEntry::read, kBlocks);
  ASSERT_EQ(read.size(), 2);
  EXPECT_NEAR(static_cast<double>(read[0].address - 32 * kFirstSector), 0, 32e3);
  for (const Extent& extent : read) {
    EXPECT_NEAR(static_cast<double>(extent.size), 32.0 * kSectors, 64e3);
    EXPECT_NEAR(static_cast<double>(extent.bytes), 32.0 * kSectors, 64e3);
  }
  EXPECT_EQ(read[0].uses, 1);
  EXPECT_EQ(read[1].uses, 3);
  EXPECT_LT(read[0].disorder, 0.002);
  EXPECT_NEAR(read[1].disorder, 0.25, 0.03);
  EXPECT_THAT(extents_of(sample_of(*set), &SectorEntry::written, kBlocks), ::testing::IsEmpty());
}

TEST(Extents, OfScatteredSectorsAreJoinedToStayWithinTheLimit) {
  const auto set = std::make_unique<SectorSet>();
  for (std::uint64_t i = 1; i <= 3000; ++i) add(*set, {kFirstSector + 100 * i * i, 0, 0xff});
  const std::vector<Extent> written = extents_of(sample_of(*set), &SectorEntry::written, 1);
  EXPECT_EQ(written.size(), limits::kExtents);
  std::uint64_t bytes = 0;
  for (const Extent& extent : written) bytes += extent.bytes;
  EXPECT_EQ(bytes, 3000 * 8);
}

// How many launches of two steps are needed. Each writes its extent.
std::size_t launches_needed(const std::vector<Extent>& step, bool is_seen = true) {
  LiveWrites writes;
  std::size_t count = 0;
  for (; count < 2 * step.size() && !writes.are_all_overwritten(); ++count)
    writes.note({.written = {step[count % step.size()]}, .has_unseen_accesses = !is_seen},
                count >= step.size());
  return count;
}

TEST(LiveWrites, EndTheSecondStepOnlyOnceAllOfTheFirstIsOverwritten) {
  constexpr std::uint64_t kSize = 1 << 20;
  const Extent whole{kSize, kSize, kSize};
  const Extent other{4 * kSize, kSize, kSize};
  const Extent half{kSize, kSize / 2, kSize / 2};
  const Extent sparse{kSize, kSize, kSize / 2};
  const Extent interior{kSize + 32, kSize - 64, kSize - 64};
  EXPECT_EQ(launches_needed({whole, whole, whole}), 4);
  EXPECT_EQ(launches_needed({interior, interior, whole}), 6);
  EXPECT_EQ(launches_needed({whole, other, whole}), 5);
  EXPECT_EQ(launches_needed({whole, whole, other}), 6);
  EXPECT_EQ(launches_needed({half, sparse, whole}), 6);
  EXPECT_EQ(launches_needed({whole, whole, whole}, false), 6);
}

TEST(LiveWrites, LeaveOutNothingThatARecordedDiagnosisNeeds) {
  int shortened = 0;
  for (const std::string& name : test::recorded_names(
           {"cases", "frameworks", "mistakes", "pairs", "programs", "real", "steps"})) {
    Capture capture = test::recorded_capture(name);
    std::vector<FollowedWork>& work = capture.followed_work;
    if (work.empty()) continue;
    const ReplayPlan plan = test::plan_for(capture, View::kAddresses);
    if (plan.followed.empty()) continue;
    const FollowedSteps& steps = plan.followed[0];
    LiveWrites writes;
    auto end = work.begin();
    for (std::uint32_t call = 0; end != work.end() && !writes.are_all_overwritten(); ++end) {
      const auto pick = std::ranges::find(steps.launches, end->launch, &Pick::launch);
      if (pick != steps.launches.end()) call = pick->call;
      if (call >= steps.first_step) writes.note(*end, call >= steps.second_step);
    }
    if (end == work.end()) continue;
    ++shortened;
    const std::string before = reports::json_report(Analysis(capture).diagnose({}));
    work.erase(end, work.end());
    EXPECT_EQ(reports::json_report(Analysis(capture).diagnose({})), before) << name;
  }
  EXPECT_GT(shortened, 0);
}

std::string moved(const std::vector<Extent>& extents, const std::vector<MovedPointer>& pointers) {
  const auto found = moved_extents(extents, pointers);
  if (!found) return "watched";
  std::string addresses;
  for (const Extent& extent : *found) addresses += std::to_string(extent.address) + " ";
  return addresses;
}

TEST(Patterns, JoinAnOperatorsLaunchesUnlessItTakesIndices) {
  const ReplayPlan plan =
      test::plan_for(test::recorded_capture("jobs/lookalike_furniture.bad"), View::kAddresses);
  const auto patterns_of = [&](std::string_view kernel) {
    std::vector<std::uint32_t> found;
    for (const Pick& pick : plan.followed.at(0).launches) {
      if (pick.call >= plan.followed[0].first_step &&
          pick.launch.name.find(kernel) != std::string::npos)
        found.push_back(pick.pattern);
    }
    return found;
  };
  const std::vector<std::uint32_t> biases = patterns_of("globalKernel");
  EXPECT_THAT(biases, ::testing::ElementsAre(::testing::Ne(0), biases.at(0)));
  // A sort's work depends on its data.
  EXPECT_THAT(patterns_of("fill_reverse_indices"), ::testing::ElementsAre(0, 0));
  EXPECT_THAT(patterns_of("index_elementwise"), ::testing::ElementsAre(0, 0));
}

TEST(Extents, OfALikeLaunchMoveWithTheirPointers) {
  const std::vector<Extent> two = {{1064, 900, 900}, {5000, 1000, 1000}};
  EXPECT_EQ(moved(two, {{1000, 9000}, {5000, 3000}}), "3000 9064 ");
  EXPECT_EQ(moved({{1000, 2000, 2000}}, {{1000, 7000}, {2000, 8000}}), "7000 ");
  EXPECT_EQ(moved({{1000, 2000, 1000}}, {{1000, 7000}}), "7000 ");
}

TEST(Extents, OfALikeLaunchAreWatchedIfInDoubt) {
  const std::vector<Extent> joined = {{1000, 2000, 2000}};
  EXPECT_EQ(moved(joined, {{1000, 7000}, {2000, 20'000}}), "watched");
  EXPECT_EQ(moved(joined, {{1000, 7000}, {1000, 9000}}), "watched");
  EXPECT_EQ(moved(joined, {{1000, 0}}), "watched");
  EXPECT_EQ(moved(joined, {{4000, 7000}}), "watched");
  EXPECT_EQ(moved({{1 << 20, 2000, 2000}}, {{1000, 7000}}), "watched");
  EXPECT_EQ(moved({{1100, 2000, 1300}}, {{1000, 7000}, {1064, 20'000}}), "watched");
  EXPECT_EQ(moved({{1000, 2000, 400}}, {{1000, 7000}}), "watched");
  EXPECT_EQ(moved({{1000, 500, 500}, {5000, 500, 500}}, {{1000, 7000}, {5000, 7000}}), "watched");
}

TEST(Padding, IsTheCommonestTokenAtEitherEndOfARow) {
  using Tokens = std::vector<std::int64_t>;
  EXPECT_EQ(longest_unpadded_row(Tokens{5, 6, 1, 1, 1, 7, 1, 8, 1, 1}, 5), 3);
  EXPECT_EQ(longest_unpadded_row(Tokens{0, 0, 4, 0, 0, 9}, 3), 1);
  EXPECT_EQ(longest_unpadded_row(Tokens{1, 2, 3, 4, 1, 5}, 3), 3);
  EXPECT_EQ(longest_unpadded_row(Tokens{0, 0, 0, 0}, 2), 0);
  EXPECT_EQ(longest_unpadded_row(Tokens{3, std::int64_t{1} << 40}, 2), 0);
}

TEST(Patterns, JoinTheLastStepOfAWarmUpWithTheFirstAfterIt) {
  const ReplayPlan plan =
      test::plan_for(test::recorded_capture("models/unet_fp32.bad"), View::kAddresses);
  const FollowedSteps& steps = plan.followed.at(0);
  std::array<std::set<std::uint32_t>, 2> patterns;
  for (const Pick& pick : steps.launches)
    patterns.at(pick.call < steps.second_step ? 0 : 1).insert(pick.pattern);
  EXPECT_GT(patterns[1].size(), 100);
  EXPECT_TRUE(std::ranges::includes(patterns[0], patterns[1]));
}

}  // namespace
}  // namespace bwprobe::probe
