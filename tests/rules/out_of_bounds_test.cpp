#include "analyzers/analysis.h"
#include "tests/support/expect.h"

namespace bwprobe::test {
namespace {

TEST(OutOfBounds, FiresOnARecordedGuardThatIsOffByOne) {
  const Diagnosis bad = gallery("complex-copy/past-the-end:large");
  ASSERT_EQ(said(bad), "error[out-of-bounds]");
  EXPECT_EQ(measured(bad, "overrun_bytes"), 8);
  EXPECT_EQ(said(gallery("complex-copy/flat:large")), "");
}

TEST(OutOfBounds, IsExactAtTheEndOfTheBuffer) {
  EXPECT_EQ(said(diagnose({.buffer_bytes = 512 * kMiB})), "");
  const Diagnosis over = diagnose({.buffer_bytes = 512 * kMiB - 4});
  ASSERT_EQ(said(over), "error[out-of-bounds]");
  EXPECT_EQ(measured(over, "overrun_bytes"), 4);
  EXPECT_EQ(line_of(over), 2) << "the store, which is worse than the load";
}

TEST(OutOfBounds, SaysNothingOfMemoryThatIsNowhereNearABuffer) {
  EXPECT_EQ(said(diagnose({.accesses = {load(16, 16, 7), store(16, 16)}})), "");
}

TEST(OutOfBounds, SuspectsTheComparisonOnlyIfOneElementIsOver) {
  EXPECT_THAT(gallery("complex-copy/past-the-end:large").findings.at(0).fix,
              HasSubstr("not equal to it"));
  EXPECT_THAT(recorded("pairs/price_momentum.bad").findings.at(0).fix, HasSubstr("offset"));
}

TEST(OutOfBounds, IsNoErrorWhereTheIndexMayBeAnotherRounds) {
  const auto with = [](int uploads) {
    const Access gather{.offset = [](std::uint64_t thread, std::uint64_t) {
      return thread % 2 == 0 ? 512 * kMiB : 4 * (thread * thread % 65521);
    }};
    Program program;
    for (int i = 0; i < uploads; ++i) program.copy(TransferKind::kUpload, 64, true, 5);
    program.launch({.accesses = {gather}, .buffer_bytes = 512 * kMiB}, 10);
    program.sync();
    return said(program.diagnose());
  };
  EXPECT_THAT(with(1), HasSubstr("error[out-of-bounds]"));
  EXPECT_THAT(with(2), HasSubstr("note[out-of-bounds]"));
}

TEST(OutOfBounds, IsNoErrorAfterAKernelThatWasLeftOutOrSharesMemoryWithTheHost) {
  const Access gather{.offset = [](std::uint64_t thread, std::uint64_t) {
    return thread % 2 == 0 ? 512 * kMiB : 4 * (thread * thread % 65521);
  }};
  Program program;
  program.launch({.name = "counts"}, 10);
  program.launch({.accesses = {gather}, .buffer_bytes = 512 * kMiB}, 10);
  program.sync();
  Capture capture = program.capture();
  EXPECT_THAT(said(Analysis(capture).diagnose()), HasSubstr("error[out-of-bounds]"));
  capture.unreplayed_kernels = {{capture.processes[0].shapes[0].name}};
  EXPECT_THAT(said(Analysis(capture).diagnose()), HasSubstr("note[out-of-bounds]"));
  capture.unreplayed_kernels.clear();
  for (AddressSample& sample : capture.address_samples)
    sample.allocations.at(0).managed = sample.launch.name.find("counts") != std::string::npos;
  EXPECT_THAT(said(Analysis(capture).diagnose()), HasSubstr("note[out-of-bounds]"));
}

}  // namespace
}  // namespace bwprobe::test
