#include "tests/support/advised.h"
#include "tests/support/made_up_step.h"

namespace bwprobe::test {
namespace {

// Eight passes over buffer 0, each with a vector of its own or with the result of the one before.
std::string with_passes(bool are_chained, bool are_alike = false) {
  const auto vector = [](int number) { return part_of(buffer(number), 64 << 10); };
  std::vector<Pass> step = {{"start", {vector(30)}, {vector(31)}}};
  step.reserve(9);
  for (int i = 1; i <= 8; ++i)
    step.push_back({.name = "multiply",
                    .read = {buffer(0, 1, 0.25), vector(are_alike ? 1 : i)},
                    .written = {vector(are_chained ? i + 1 : 10 + i)}});
  return said(diagnose_step(step));
}

TEST(UnbatchedPasses, NeedInputsOfTheirOwnThatNoOtherPassMakes) {
  EXPECT_THAT(with_passes(false), HasSubstr("warning[unbatched-passes]"));
  EXPECT_THAT(with_passes(true), Not(HasSubstr("unbatched-passes")));
  EXPECT_THAT(with_passes(false, true), Not(HasSubstr("unbatched-passes")));
}

TEST(UnbatchedPasses, AreFoundInARecordedLoop) {
  EXPECT_THAT(said(before("stacked_vectors")), HasSubstr("[unbatched-passes]"));
  EXPECT_THAT(said(after("stacked_vectors")), Not(HasSubstr("unbatched-passes")));
}

}  // namespace
}  // namespace bwprobe::test
