#include "analyzers/kernels/thread_loops.h"

#include "analyzers/analysis.h"
#include "tests/support/expect.h"

namespace bwprobe::test {
namespace {

using enum Carried;
using enum OpKind;

// Goes along a thread's own row, this many elements ahead of the round's number.
Access walk(Operation operation, std::uint64_t ahead, Space space = Space::kGlobal) {
  return {.operation = operation,
          .offset = [=](std::uint64_t t, std::uint64_t i) { return 512 * t + 4 * (i + ahead); },
          .iterations = 100,
          .space = space};
}

Kernel loop(const std::vector<Access>& accesses, Carried carried,
            const std::vector<OpKind>& others = {}) {
  return in_a_loop({.grid = {2}, .block = {64}, .accesses = accesses}, carried, others);
}

Capture capture_of(const Kernel& kernel) {
  Program program;
  program.benchmark(kernel);
  return program.capture();
}

Split split(const Capture& capture) {
  const Selection all;
  return split_of_main_loops(*Analysis(capture).scope_of(all).kernels.at(0));
}
Split split(const Kernel& kernel) { return split(capture_of(kernel)); }

const Access kRead = walk(Operation::kLoad, 0);

TEST(ThreadLoops, AreInDoubtIfTheyCallAFunction) {
  EXPECT_EQ(split(loop({kRead}, kTotal)), Split::kWithTotals);
  EXPECT_EQ(split(loop({kRead}, kUnfollowed, {kCall})), Split::kInDoubt);
}

TEST(ThreadLoops, SplitASequenceOnlyIfEachRoundDrawsFromIt) {
  const Access scratch = walk(Operation::kStore, 0, Space::kShared);
  EXPECT_EQ(split(loop({walk(Operation::kStore, 0)}, kSequence)), Split::kFree);
  for (const OpKind use : {kFloat, kDouble, kAtomic})
    EXPECT_EQ(split(loop({scratch}, kSequence, {use})), Split::kFree);
  EXPECT_EQ(split(loop({scratch}, kSequence, {kInteger})), Split::kInDoubt);
  EXPECT_EQ(split(loop({kRead}, kSequence, {kFloat})), Split::kInDoubt);
}

TEST(ThreadLoops, KeepARecurrenceThatHasABarrier) {
  const std::vector tiled = {kSharedStore, kBarrier, kSharedLoad};
  EXPECT_EQ(split(loop({kRead}, kTotal, tiled)), Split::kIfItStreams);
  EXPECT_EQ(split(loop({kRead}, kTotal, {kSharedLoad, kBarrier, kSharedStore})), Split::kInDoubt);
  EXPECT_EQ(split(loop({kRead}, kRecurrence, tiled)), Split::kNone);
}

TEST(ThreadLoops, FeedThemselvesThroughAnyMemory) {
  for (const Space space : {Space::kGlobal, Space::kShared, Space::kLocal}) {
    const auto storing = [&](std::uint64_t ahead) {
      return split(loop({walk(Operation::kLoad, 0, space), walk(Operation::kStore, ahead, space)},
                        kCounters));
    };
    EXPECT_EQ(storing(1), Split::kNone);
    EXPECT_EQ(storing(0), Split::kFree);
  }
}

TEST(ThreadLoops, DoNotFeedOneMemoryFromAnother) {
  EXPECT_EQ(split(loop({walk(Operation::kLoad, 0, Space::kShared),
                        walk(Operation::kStore, 1, Space::kLocal)},
                       kCounters)),
            Split::kFree);
}

TEST(ThreadLoops, MayFillAScratchArrayAnewInEachOuterRound) {
  Kernel kernel =
      loop({walk(Operation::kLoad, 0, Space::kLocal), walk(Operation::kStore, 1, Space::kLocal)},
           kRecurrence);
  kernel.outline.insert(kernel.outline.end() - 1,
                        {.kind = kBranch, .jump = -4, .carried = kCounters});
  EXPECT_EQ(split(kernel), Split::kFree);
}

TEST(ThreadLoops, TakeNoOrderFromLinesThatAreMissing) {
  const auto with_all_on = [](std::uint32_t line) {
    Capture capture = capture_of(loop({walk(Operation::kStore, 0), kRead}, kCounters));
    for (AddressSample& sample : capture.address_samples) {
      for (Instruction& access : sample.instructions) access.location.line = line;
    }
    return split(capture);
  };
  EXPECT_EQ(with_all_on(7), Split::kNone) << "two rounds of a[i + 1] = f(a[i])";
  EXPECT_EQ(with_all_on(0), Split::kFree);
}

}  // namespace
}  // namespace bwprobe::test
