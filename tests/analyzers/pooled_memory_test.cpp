// A framework cuts its tensors from one allocation, which must not change a diagnosis.

#include "analyzers/analysis.h"
#include "tests/support/expect.h"

namespace bwprobe::test {
namespace {

// As if all of a launch's device memory had come from one pool.
Capture pooled(Capture capture) {
  for (AddressSample& sample : capture.address_samples) {
    std::vector<Allocation> pools;
    for (const Allocation& allocation : sample.allocations) {
      if (!pools.empty() && pools.back().on_host == allocation.on_host &&
          pools.back().managed == allocation.managed) {
        pools.back().size = allocation.end() - pools.back().address;
      } else {
        pools.push_back(allocation);
      }
    }
    sample.allocations = std::move(pools);
  }
  return capture;
}

Diagnosis diagnose_pooled(const Kernel& kernel) {
  Program program;
  program.benchmark(kernel);
  const Capture capture = pooled(program.capture());
  return Analysis(capture).diagnose();
}

TEST(PooledMemory, LeavesTheDiagnosesOfRecordedProgramsAsTheyAre) {
  for (const std::string& name : recorded_names({"cases", "mistakes", "pairs", "real"})) {
    const Capture capture = recorded_capture(name);
    const Diagnosis apart = Analysis(capture).diagnose();
    // Inside a pool, nothing is out of bounds.
    if (said(apart).find("out-of-bounds") != std::string::npos) continue;
    const Capture in_pool = pooled(capture);
    const Diagnosis together = Analysis(in_pool).diagnose();
    ASSERT_EQ(said(together), said(apart)) << name;
    for (std::size_t i = 0; i < apart.kernels.size(); ++i)
      EXPECT_EQ(together.kernels.at(i).bandwidth, apart.kernels[i].bandwidth) << name;
  }
}

TEST(PooledMemory, DoesNotTakeAnAlignedTensorForTheCentreOfAnothersStencil) {
  const Access shifted{
      .offset = [](std::uint64_t thread, std::uint64_t) { return 4 * thread + 4; }};
  const Kernel kernel{.duration = 105 * kMicrosecond, .accesses = {shifted, load(4, 4, 1)}};
  EXPECT_EQ(said(diagnose(kernel)), "note[misaligned-access]");
  EXPECT_EQ(said(diagnose_pooled(kernel)), "note[misaligned-access]");
}

TEST(PooledMemory, DoesNotTakeStridedTensorsForTheFieldsOfOneStruct) {
  const Access shifted{
      .offset = [](std::uint64_t thread, std::uint64_t) { return 32 * thread + 4; }, .buffer = 1};
  const Kernel kernel{.duration = 720 * kMicrosecond, .accesses = {load(4, 32), shifted}};
  EXPECT_EQ(said(diagnose(kernel)), "warning[uncoalesced-strided]");
  EXPECT_EQ(said(diagnose_pooled(kernel)), "warning[uncoalesced-strided]");
}

TEST(PooledMemory, TellsASmallTableFromALargeOne) {
  const auto gathering_from = [](std::uint64_t bytes) {
    const Access gather{.offset = [=](std::uint64_t thread, std::uint64_t) {
      return thread * thread * 2654435761 % 1000000007 % (bytes / 4) * 4;
    }};
    return Kernel{.duration = 400 * kMicrosecond, .accesses = {gather, store(4, 4)}};
  };
  EXPECT_THAT(said(diagnose_pooled(gathering_from(16 << 10))), Not(HasSubstr("uncoalesced")));
  EXPECT_EQ(said(diagnose_pooled(gathering_from(1024 * kMiB))), "warning[uncoalesced-scattered]");
}

}  // namespace
}  // namespace bwprobe::test
