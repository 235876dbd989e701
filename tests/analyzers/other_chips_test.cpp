// Made-up captures of cards that nothing was recorded on. SMs, clocks, buses and caches are from
// NVIDIA's data sheets; what each reaches is a usual share of that.

#include "reports/text.h"
#include "tests/support/expect.h"

namespace bwprobe::test {
namespace {

struct Card {
  const char* name;
  std::uint32_t capability;
  std::uint32_t sms;
  std::uint32_t sm_mhz;
  std::uint32_t memory_mhz;
  std::uint32_t bus_bits;
  std::uint32_t l2_mib;
  std::uint32_t threads_per_sm;
  std::uint32_t shared_kib;
  double share_of_peak;
  std::uint32_t capped_mhz = 0;

  [[nodiscard]] Device device() const {
    return {0,
            name,
            "uuid",
            13000,
            capability / 10,
            capability % 10,
            sms,
            1000 * sm_mhz,
            1000 * memory_mhz,
            bus_bits,
            l2_mib << 20,
            0,
            threads_per_sm,
            threads_per_sm / 64,
            65536,
            shared_kib << 10,
            capability < 80 ? 0U : 1024U,
            1024,
            {1024, 1024, 64},
            {INT32_MAX, 65535, 65535}};
  }
  [[nodiscard]] double dram() const { return share_of_peak * device().peak_bandwidth(); }
  [[nodiscard]] double cycles_per_ns() const {
    return 1e-3 * (capped_mhz > 0 ? capped_mhz : sm_mhz);
  }
  // A copy is bound by DRAM, or by the bytes that its threads have in flight.
  [[nodiscard]] double copy_of_width(std::uint32_t width) const {
    constexpr double kCyclesOfAThread = 1400;
    return std::min(dram(),
                    2.0 * width * threads_per_sm * sms * cycles_per_ns() / kCyclesOfAThread);
  }
  [[nodiscard]] Ceilings ceilings() const {
    Ceilings ceilings{.device = device(),
                      .pinned_upload = 12,
                      .pinned_download = 12,
                      .launch_ns = 4000,
                      .empty_kernel_ns = 1500 / cycles_per_ns(),
                      .capped_clock_khz = 1000 * capped_mhz};
    for (const Traffic traffic : {Traffic::kRead, Traffic::kWrite, Traffic::kCopy}) {
      ceilings.points.push_back(
          {traffic, 0, l2_mib * kMiB / 2, std::max(24 * sms * cycles_per_ns(), dram())});
      ceilings.points.push_back({traffic, 0, 4 * kMiB * l2_mib, dram()});
    }
    for (const std::uint32_t width : {1, 2, 4, 8, 16})
      ceilings.points.push_back({Traffic::kCopy, width, 1024 * kMiB, copy_of_width(width)});
    return ceilings;
  }
};

std::ostream& operator<<(std::ostream& out, const Card& card) { return out << card.name; }

constexpr Card kT4{"T4", 75, 40, 1590, 5001, 256, 4, 1024, 64, 0.76};
constexpr Card kA100{"A100", 80, 108, 1410, 1215, 5120, 40, 2048, 164, 0.88};
constexpr Card kRtx4090{"RTX4090", 89, 128, 2520, 10501, 384, 72, 1536, 100, 0.91};
constexpr Card kB200{"B200", 100, 148, 1965, 3996, 7680, 126, 2048, 228, 0.86};
constexpr Card kCappedA100{"CappedA100", 80, 108, 1410, 1215, 5120, 40, 2048, 164, 0.6, 600};

constexpr double kThreads = 131072.0 * 256;

class OnAnotherChip : public ::testing::TestWithParam<Card> {
 protected:
  static const Card& card() { return GetParam(); }
  static Time time_to_move(double bytes_of_a_thread) {
    return static_cast<Time>(bytes_of_a_thread * kThreads / card().dram()) + 2000;
  }
  static Time time_of_cycles(double of_each_warp) {
    return static_cast<Time>(of_each_warp * kThreads / kWarpSize /
                             (card().sms * card().cycles_per_ns()));
  }
  static Diagnosis run(const Kernel& kernel) {
    Program program(card().ceilings());
    program.print(fmt::format("{:.5f} ms", program.benchmark(kernel)));
    return program.diagnose();
  }
};

TEST_P(OnAnotherChip, AKernelAtItsCeilingHasNoFinding) {
  for (const std::uint32_t width : {16U, card().capability >= 100 ? 32U : 8U}) {
    const Diagnosis diagnosis = run({.duration = time_to_move(2 * width),
                                     .accesses = {load(width, width), store(width, width)}});
    EXPECT_EQ(said(diagnosis), "") << width;
    EXPECT_EQ(diagnosis.kernels.at(0).verdict, Verdict::kAtCeiling) << width;
  }
}

TEST_P(OnAnotherChip, WordsAreNarrowOnlyWhereTheyMissTheCeiling) {
  const double reached = card().copy_of_width(4);
  const Diagnosis diagnosis = run({.duration = static_cast<Time>(8 * kThreads / reached),
                                   .accesses = {load(4, 4), store(4, 4)}});
  EXPECT_EQ(said(diagnosis).ends_with("[narrow-access]"), 1.2 * reached < card().dram())
      << said(diagnosis);
}

TEST_P(OnAnotherChip, AStrideIsUncoalesced) {
  const Diagnosis diagnosis =
      run({.duration = time_to_move(64 + 4), .accesses = {load(4, 64), store(4, 4)}});
  EXPECT_EQ(alarms(diagnosis), "warning[uncoalesced-strided]");
}

TEST_P(OnAnotherChip, AColumnOfSharedMemoryIsABankConflict) {
  const Access column{
      .offset = [](std::uint64_t thread, std::uint64_t) { return thread % 256 * 128; },
      .iterations = 100,
      .space = Space::kShared};
  const Diagnosis diagnosis = run(
      {.duration = time_of_cycles(100 * 32), .accesses = {load(16, 16), store(16, 16), column}});
  EXPECT_EQ(alarms(diagnosis), "warning[bank-conflict]");
}

TEST_P(OnAnotherChip, OneTotalIsContended) {
  const Access add{.operation = Operation::kAtomic,
                   .offset = [](std::uint64_t, std::uint64_t) { return 0; },
                   .buffer = 1};
  const Diagnosis diagnosis =
      run({.duration = static_cast<Time>(3.5 * kThreads / card().cycles_per_ns()),
           .accesses = {load(4, 4), add}});
  EXPECT_EQ(alarms(diagnosis), "warning[atomic-contention]");
}

TEST_P(OnAnotherChip, TwoBlocksAreASmallGrid) {
  constexpr std::uint64_t kRounds = 32768;
  const Access walk{.width = 16,
                    .offset = [](std::uint64_t thread,
                                 std::uint64_t round) { return 16 * (512 * round + thread); },
                    .iterations = kRounds};
  EXPECT_EQ(alarms(run({.duration = 600 * kRounds, .grid = {2}, .accesses = {walk}})),
            "warning[small-grid]");
}

INSTANTIATE_TEST_SUITE_P(Cards, OnAnotherChip,
                         ::testing::Values(kT4, kA100, kRtx4090, kB200, kCappedA100),
                         ::testing::PrintToStringParamName());

TEST(ACappedCard, IsNamedAsOne) {
  Program program(kCappedA100.ceilings());
  program.benchmark({});
  EXPECT_THAT(reports::describe(program.diagnose().gpus.at(0)), HasSubstr("held at 600 MHz"));
}

TEST(AChipWithOneMultiplier, DoesNotPassIntegerProductsOffAsFloats) {
  const auto verdict_with = [](double share_of_floats) {
    constexpr Time kTime = 10 * kMillisecond;
    const double lanes = 0.9 * 64 * kA100.sms * kA100.cycles_per_ns() * kTime;
    Program program(kA100.ceilings());
    program.benchmark({.duration = kTime,
                       .counters = {{Metric::kFmaPercent, 90},
                                    {Metric::kWarpInstructions, lanes / kWarpSize},
                                    {Metric::kThreadInstructions, lanes},
                                    {Metric::kFloatInstructions, share_of_floats * lanes}}});
    return program.diagnose().kernels.at(0).verdict_text;
  };
  EXPECT_THAT(verdict_with(0.05), HasSubstr("integer"));
  EXPECT_THAT(verdict_with(0.95), Not(HasSubstr("integer")));
}

}  // namespace
}  // namespace bwprobe::test
