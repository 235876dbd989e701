#include <gmock/gmock.h>

#include "probe/journal/budget.h"
#include "probe/saving/host_values.h"
#include "probe/saving/memory_table.h"
#include "probe/saving/time_allowance.h"

namespace bwprobe::probe {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::Pair;

constexpr std::uint64_t kMiB = 1 << 20;

std::string pointer_to(std::uint64_t address) {
  return {reinterpret_cast<const char*>(&address), sizeof address};
}

std::vector<std::pair<std::uint64_t, std::uint64_t>> stretches(const std::vector<Unsaved>& all) {
  std::vector<std::pair<std::uint64_t, std::uint64_t>> found;
  found.reserve(all.size());
  for (const Unsaved& one : all) found.emplace_back(one.address, one.size);
  return found;
}

TEST(TimeAllowance, IsFreeBeforeAnyTimerAndThenAHundredthOfEachSpan) {
  TimeAllowance allowance;
  EXPECT_TRUE(allowance.permits(kSecond, 0, 1));
  EXPECT_FALSE(allowance.permits(11, 5000, 6000));
  EXPECT_TRUE(allowance.permits(10, 5000, 6000));
  allowance.spend(10);
  EXPECT_FALSE(allowance.permits(1, 5000, 6010));
  EXPECT_TRUE(allowance.permits(10, 6010, 7010));
}

TEST(Budget, KeepsHalfForTheEndAndIsNeverPassed) {
  journal::Budget budget{100};
  EXPECT_TRUE(budget.take(50, true));
  EXPECT_FALSE(budget.take(1, true));
  EXPECT_FALSE(budget.take(51, false));
  EXPECT_TRUE(budget.take(50, false));
  EXPECT_FALSE(budget.take(1, false));
}

TEST(MemoryTable, JoinsCloseStretchesAndGivesThemUpWithTheirAllocation) {
  MemoryTable table;
  table.add({100 * kMiB, 16 * kMiB}, nullptr);
  EXPECT_FALSE(table.defer(116 * kMiB, 8, 1));
  for (const std::uint64_t start : {100 * kMiB, 100 * kMiB + 4096, 110 * kMiB})
    EXPECT_TRUE(table.defer(start, 1024, 1));
  EXPECT_THAT(stretches(table.remove(100 * kMiB, 0).unsaved),
              ElementsAre(Pair(100 * kMiB, 5120), Pair(110 * kMiB, 1024)));
  EXPECT_FALSE(table.has_unsaved());
  EXPECT_FALSE(table.find(100 * kMiB));
}

TEST(MemoryTable, PutsTheDataOfTheCostliestKernelsFirst) {
  MemoryTable table;
  for (const std::uint64_t start : {kMiB, 2 * kMiB, 3 * kMiB}) {
    table.add({start, kMiB}, nullptr);
    table.defer(start, 8, 1);
  }
  table.note_pointers(pointer_to(2 * kMiB + 64), "brief");
  table.note_pointers(pointer_to(3 * kMiB), "costly");
  EXPECT_THAT(stretches(table.take_unsaved({{"brief", 1}, {"costly", 9}})),
              ElementsAre(Pair(3 * kMiB, 8), Pair(2 * kMiB, 8), Pair(kMiB, 8)));
}

TEST(MemoryTable, SavesPinnedMemoryOnlyIfAKernelMayReadIt) {
  MemoryTable table;
  table.add({kMiB, kMiB, journal::Memory::kPinned}, nullptr);
  table.defer(kMiB, kMiB, 1);
  EXPECT_THAT(table.take_unsaved({}), IsEmpty());
  table.note_pointers(pointer_to(kMiB), "kernel");
  EXPECT_TRUE(table.take_unsaved({}).at(0).is_on_host);
}

class AHostValue : public ::testing::Test {
 protected:
  AHostValue() { values_.add({address(), sizeof counter_}); }

  [[nodiscard]] std::uint64_t address() const { return reinterpret_cast<std::uint64_t>(&counter_); }
  // Gives what a replay writes before it.
  std::string launch_with(std::uint64_t pointer) {
    values_.before_launch();
    counter_ = static_cast<char>(counter_ + (pointer == address() ? 1 : 0));
    std::string written;
    for (const journal::Copy& write : values_.take_for(pointer_to(pointer))) written += write.bytes;
    return written;
  }

  char counter_ = 'a';
  HostValues values_;
};

TEST_F(AHostValue, IsSavedAsTheFirstLaunchWithItFindsIt) {
  EXPECT_EQ(launch_with(address() + 1), "");
  counter_ = 'k';
  EXPECT_EQ(launch_with(address()), "k");
}

TEST_F(AHostValue, IsSavedAgainOnlyIfTheHostChangedItAfterAWait) {
  EXPECT_EQ(launch_with(address()), "a");
  EXPECT_EQ(launch_with(address()), "") << "the last launch may still be running";
  values_.after_wait();
  EXPECT_EQ(launch_with(address()), "") << "the replay's launches count as far";
  values_.after_wait();
  counter_ = 'a';
  values_.after_wait();
  EXPECT_EQ(launch_with(address()), "a");
}

TEST_F(AHostValue, DoesNotUndoACopyThatIsUnderWay) {
  values_.after_write(address());
  EXPECT_EQ(launch_with(address()), "");
}

TEST_F(AHostValue, IsNotReadOnceItIsFreed) {
  values_.remove(address());
  EXPECT_EQ(launch_with(address()), "");
}

}  // namespace
}  // namespace bwprobe::probe
