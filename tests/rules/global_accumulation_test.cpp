#include "tests/support/advised.h"

namespace bwprobe::test {
namespace {

TEST(GlobalAccumulation, IsFoundWithItsGain) {
  expect_kernel_twins("missed/survey_answers", "global-accumulation", 0.1);
  expect_kernel_twins("reported/crop_warmth", "global-accumulation", 0.1);
}

TEST(GlobalAccumulation, IsSilentWhereEachElementIsStoredOnce) {
  EXPECT_THAT(said(recorded("patterns/sensor_calibrate.bad")), Not(HasSubstr("accumulation")));
}

TEST(GlobalAccumulation, PutsNoLargeTableThatTheDataIndexesInRegisters) {
  const auto with_entries = [](std::uint64_t entries) {
    const Access value{
        .offset = [](std::uint64_t t, std::uint64_t i) { return 4 * (t + (i << 18)); },
        .iterations = 256};
    const Access count{
        Operation::kStore, 4,
        [=](std::uint64_t t, std::uint64_t i) { return 4 * (t + (i % 2 * (entries - 1) << 18)); },
        256, 1};
    Kernel kernel = in_a_loop({.duration = 4 * kMillisecond,
                               .grid = {1024},
                               .accesses = {value, count},
                               .footprint = {true, 256 * kMiB, 2 * kMiB, 258 * kMiB}},
                              Carried::kCounters);
    kernel.outline[2].address_source = -1;
    return said(diagnose(kernel));
  };
  EXPECT_THAT(with_entries(8), HasSubstr("global-accumulation"));
  EXPECT_THAT(with_entries(256), Not(HasSubstr("global-accumulation")));
}

}  // namespace
}  // namespace bwprobe::test
