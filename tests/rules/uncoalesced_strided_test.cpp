#include "analyzers/analysis.h"
#include "tests/support/advised.h"

namespace bwprobe::test {
namespace {

TEST(UncoalescedStrided, FiresOnRecordedSwappedIndices) {
  const Diagnosis bad = gallery("swapped-indices/broken:large");
  ASSERT_EQ(said(bad), "warning[uncoalesced-strided]");
  EXPECT_THAT(bad.findings[0].fix, HasSubstr("swap the indices"));
  EXPECT_EQ(said(gallery("swapped-indices/fixed:large")), "");
}

TEST(UncoalescedStrided, AdvisesATileForATranspose) {
  const Access down{Operation::kStore, 4,
                    [](std::uint64_t t, std::uint64_t) { return t % 4096 * 32768 + t / 4096 * 4; },
                    1, 1};
  const Diagnosis diagnosis = diagnose({.duration = kMillisecond, .accesses = {load(4, 4), down}});
  ASSERT_EQ(said(diagnosis), "warning[uncoalesced-strided]");
  EXPECT_EQ(line_of(diagnosis), 2);
  EXPECT_THAT(diagnosis.findings[0].fix, HasSubstr("shared memory"));
}

TEST(UncoalescedStrided, IsNotMisledByTheRowsOfA2DBlockOrByALoneLane) {
  const Access rows{.width = 16, .offset = [](std::uint64_t t, std::uint64_t) {
                      return 16 * (t / 16 % 16 * 8192 + t % 16 + t / 256 * 16);
                    }};
  Access lone = store(4, 64);
  lone.lanes = 1;
  EXPECT_EQ(said(diagnose({.duration = kMillisecond, .block = {16, 16}, .accesses = {rows, lone}})),
            "");
}

TEST(UncoalescedStrided, DoesNotBlameAFewLoadsForALongKernel) {
  EXPECT_EQ(
      alarms(diagnose({.duration = 50 * kMillisecond, .grid = {4096}, .accesses = {load(4, 512)}})),
      "");
}

TEST(UncoalescedStrided, TellsSwappedIndicesInA2DBlockFromABlockThatIsTooNarrow) {
  EXPECT_THAT(recorded("pairs/terrain_slope.bad").findings.at(0).fix,
              HasSubstr("swap the indices"));
  const Access rows{.offset = [](std::uint64_t t, std::uint64_t) {
    return 4 * (t / 2 % 128 * 262144 + t % 2 + t / 256 * 2);
  }};
  EXPECT_THAT(diagnose({.duration = kMillisecond, .block = {2, 128}, .accesses = {rows}})
                  .findings.at(0)
                  .fix,
              HasSubstr("32 threads wide"));
}

TEST(UncoalescedStrided, AdvisesATileIfTheArrayIsAlsoReadAlongItsRows) {
  const Access down{
      .offset = [](std::uint64_t t, std::uint64_t) { return t % 4096 * 32768 + t / 4096 * 4; }};
  const auto fix_beside = [&](int buffer) {
    return diagnose({.duration = kMillisecond, .accesses = {load(4, 4, buffer), down}})
        .findings.at(0)
        .fix;
  };
  EXPECT_THAT(fix_beside(0), HasSubstr("shared memory"));
  EXPECT_THAT(fix_beside(1), HasSubstr("swap the indices"));
}

TEST(UncoalescedStrided, WidensABlockOfOneColumn) {
  const Access down{
      .offset = [](std::uint64_t t, std::uint64_t) { return t % 256 * 524288 + t / 256 * 4; }};
  EXPECT_THAT(diagnose({.duration = kMillisecond, .block = {1, 256}, .accesses = {down}})
                  .findings.at(0)
                  .fix,
              HasSubstr("32 threads wide"));
}

TEST(UncoalescedStrided, HasNoIndicesToSwapInARegionThatOneThreadSearches) {
  const auto in_runs_of = [](std::uint64_t elements) {
    const Access search{.offset =
                            [=](std::uint64_t t, std::uint64_t i) {
                              return t * 16384 + i / elements * 256 + i % elements * 4;
                            },
                        .iterations = 64};
    Kernel kernel{.duration = 2 * kMillisecond, .grid = {512}, .accesses = {}};
    for (std::uint64_t word = 0; word < elements; ++word) {
      kernel.accesses.emplace_back(search).offset = [=](std::uint64_t t, std::uint64_t i) {
        return search.offset(t, i * elements + word);
      };
    }
    return said(diagnose(kernel));
  };
  EXPECT_THAT(in_runs_of(1), HasSubstr("[uncoalesced-strided]"));
  EXPECT_THAT(in_runs_of(4), Not(HasSubstr("[uncoalesced-strided]")));
}

TEST(UncoalescedStrided, WidensNoBlockThatIsAWarpWide) {
  const Access pairs{.offset = [](std::uint64_t t, std::uint64_t) {
    return 4 * (t / 2 % 128 * 262144 + t % 2 + t / 256 * 2);
  }};
  EXPECT_THAT(fix(diagnose({.duration = kMillisecond, .block = {32, 8}, .accesses = {pairs}})),
              Not(HasSubstr("32 threads wide")));
}

TEST(UncoalescedStrided, TransposesStructsThatAreReadInOrderAFieldAtATime) {
  const auto field = [](std::uint64_t at) {
    return Access{.width = 8,
                  .offset = [=](std::uint64_t t, std::uint64_t) { return 16 * t + at; }};
  };
  const auto down_a_column = [](std::uint64_t at) {
    return Access{.operation = Operation::kStore,
                  .width = 8,
                  .offset = [=](std::uint64_t t,
                                std::uint64_t) { return t % 4096 * 131072 + t / 4096 * 16 + at; },
                  .buffer = 1};
  };
  EXPECT_THAT(fix(diagnose({.duration = 3 * kMillisecond,
                            .accesses = {field(0), field(8), down_a_column(0), down_a_column(8)}})),
              HasSubstr("through a tile"));
}

TEST(UncoalescedStrided, PadsATileThatItsFixTurnsRound) {
  const auto fix_with_tile_at = [](std::uint64_t op) {
    const Access column{
        .offset = [](std::uint64_t t, std::uint64_t) { return t % 4096 * 131072 + t / 4096 * 4; }};
    const Access tile{.operation = Operation::kStore,
                      .offset = [](std::uint64_t t, std::uint64_t) { return t % 256 * 4; },
                      .space = Space::kShared};
    Program program;
    program.benchmark({.duration = 3 * kMillisecond, .accesses = {column, tile}});
    Capture capture = program.capture();
    for (AddressSample& sample : capture.address_samples)
      sample.instructions.at(1).offset = op * kOpBytes;
    return fix(Analysis(capture).diagnose());
  };
  EXPECT_THAT(fix_with_tile_at(4), HasSubstr("pad the tile's rows"));
  EXPECT_THAT(fix_with_tile_at(400), Not(HasSubstr("pad")));
}

TEST(UncoalescedStrided, TakesAWidthThatAllThreadsLoadForNoIndex) {
  const Access column{
      .offset = [](std::uint64_t t,
                   std::uint64_t i) { return t % 4096 * 131072 + t / 4096 * 16 + 4 * i; },
      .iterations = 4};
  Kernel kernel{.duration = 3 * kMillisecond, .accesses = {load(4, 0, 2), column}};
  kernel.outline = {{}, {OpKind::kLoad}, {OpKind::kLoad}};
  const Diagnosis with_parameter = diagnose(kernel);
  kernel.outline[2].address_source = -1;
  EXPECT_EQ(evidence(diagnose(kernel)), evidence(with_parameter));
  EXPECT_EQ(fix(diagnose(kernel)), fix(with_parameter));
}

}  // namespace
}  // namespace bwprobe::test
