#include "probe/launcher/replays.h"

#include "probe/launcher/temp_directory.h"
#include "tests/support/expect.h"
#include "tests/support/paths.h"

namespace bwprobe::test {
namespace {

using Reason = UnreplayedKernel::Reason;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

// With fake_replayer.cpp.
class AReplay : public ::testing::Test {
 protected:
  // Gives the kernels that were sampled.
  std::vector<std::string> sample(const std::vector<std::string>& kernels) {
    const TempDirectory directory;
    std::filesystem::create_symlink(helper_path("fake_replayer"),
                                    directory.path() / "bwprobe-counters");
    const Installation installation(directory.path());
    ReplayPlan plan;
    for (const std::string& name : kernels) plan.sampled.push_back({{name}});
    Replays(installation, directory.path(), {Replayer::kCounters})
        .run(Replayer::kCounters, View::kCounters, plan, capture_);
    std::vector<std::string> names;
    names.reserve(capture_.counter_samples.size());
    for (const CounterSample& one : capture_.counter_samples) names.push_back(one.launch.name);
    return names;
  }

  Capture capture_;
};

TEST_F(AReplay, LosesOnlyTheKernelsThatHangFaultOrCrashIt) {
  EXPECT_THAT(sample({"a", "hangs", "b", "faults", "crashes", "c"}), ElementsAre("a", "b", "c"));
  std::map<std::string, Reason> reasons;
  for (const UnreplayedKernel& kernel : capture_.unreplayed_kernels)
    reasons[kernel.name] = kernel.reason;
  EXPECT_EQ(reasons, (decltype(reasons){{"hangs", Reason::kHung},
                                        {"faults", Reason::kFaulted},
                                        {"crashes", Reason::kFaulted}}));
  EXPECT_THAT(capture_.losses, IsEmpty());
}

TEST_F(AReplay, BlamesNoKernelForMemoryThatItLeftOut) {
  EXPECT_THAT(sample({"a", "needs all memory"}), ElementsAre("a", "needs all memory"));
  EXPECT_THAT(capture_.unreplayed_kernels, IsEmpty());
}

TEST_F(AReplay, MovesMemoryIfNoProcessHasItsAddressesFree) {
  EXPECT_THAT(sample({"needs moving"}), ElementsAre("needs moving"));
  EXPECT_THAT(capture_.unreplayed_kernels, IsEmpty());
  EXPECT_THAT(capture_.losses, IsEmpty());
}

TEST_F(AReplay, ThatCannotHaveTheGpuSaysWhy) {
  EXPECT_THAT(sample({"finds no GPU", "a"}), IsEmpty());
  EXPECT_THAT(capture_.losses, ElementsAre(Loss{View::kCounters, "the GPU is taken", "wait"}));
}

TEST_F(AReplay, IsGivenUpAfterEightAttempts) {
  std::vector<std::string> kernels = {"a"};
  for (int i = 0; i < 9; ++i) kernels.push_back(fmt::format("crashes {}", i));
  EXPECT_THAT(sample(kernels), ElementsAre("a"));
  EXPECT_EQ(capture_.unreplayed_kernels.size(), 8);
  EXPECT_THAT(capture_.losses.at(0).what, HasSubstr("too many kernels failed"));
}

}  // namespace
}  // namespace bwprobe::test
