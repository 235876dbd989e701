#include "cli/candidates.h"

#include "capture/error.h"
#include "tests/support/command.h"

namespace bwprobe::test {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::IsEmpty;

std::vector<Trial> candidates(const cli::Options& options) {
  return cli::candidates_of(options, {.shape = {{100, 4}, {32, 2}, 64},
                                      .parameters = {"pointer.", std::string("\x0a\0\0\0", 4)}});
}

TEST(Candidates, AreEveryCombinationNamedByWhatVaries) {
  EXPECT_THAT(candidates({}), IsEmpty());
  EXPECT_THAT(
      candidates({.with = {"a.cu", "b.cu"}, .entries = {"k"}, .defines = {"T=pair<a, b>, int"}}),
      ElementsAre(Field(&Trial::label, "a.cu T=pair<a, b>"), Field(&Trial::label, "a.cu T=int"),
                  Field(&Trial::label, "b.cu T=pair<a, b>"), Field(&Trial::label, "b.cu T=int")));
}

TEST(Candidates, WorkOutTheirShapesAndNumbersFromTheirNames) {
  const Candidate found = candidates({.entries = {"k<TILE, TILES>"},
                                      .defines = {"TILE=3"},
                                      .grids = {"threads/block/TILE, saved"},
                                      .blocks = {"TILE * 16"},
                                      .shared = {"4*block"},
                                      .parameters = {"2=saved/4", "3=0.5"}})
                              .at(0)
                              .candidate;
  EXPECT_EQ(found.entry, "k<3, TILES>");
  EXPECT_EQ(found.shape, (LaunchShape{{23, 4}, {48}, 192}));
  EXPECT_THAT(found.scalars, ElementsAre(Field(&Scalar::whole, 3), Field(&Scalar::real, 0.5)));
}

TEST(Candidates, TakeAFloatParameterAsAFloat) {
  const SavedLaunch saved{.kernel = "_Z1kf", .parameters = {std::string("\0\0\x80\x3f", 4)}};
  EXPECT_EQ(
      cli::candidates_of({.parameters = {"1=saved/4"}}, saved).at(0).candidate.scalars.at(0).real,
      0.25);
}

TEST(Candidates, ThatCannotBeMeantAreRefused) {
  const std::vector<std::string> many(17, "1");
  for (const cli::Options& options :
       std::vector<cli::Options>{{.grids = {"8/0"}},
                                 {.grids = {"TILE"}},
                                 {.grids = {"4294967296"}},
                                 {.grids = {"9999999999*9999999999"}},
                                 {.shared = {"-1"}},
                                 {.parameters = {"0=1"}},
                                 {.parameters = {"2=x"}},
                                 {.parameters = {"2=1", "2=2"}},
                                 {.with = {"a.cubin"}, .defines = {"A=1"}},
                                 {.with = {"a.cu"}, .defines = {"A=1", "A=2"}},
                                 {.with = {"a.cu"}, .defines = {"A=1\n#include <x>"}},
                                 {.grids = many, .blocks = many}})
    EXPECT_THROW(candidates(options), InputError);
}

using JsonFailure = CommandTest;

TEST_F(JsonFailure, TakesThePlaceOfTheReport) {
  const auto is_refusal = AllOf(HasSubstr(R"("kind": "bad-input")"), HasSubstr(R"("message": ")"));
  for (const char* command :
       {"replay no.snapshot --format json", "replay --format=json --no-such-flag",
        "diagnose no.bwprobe --format json"}) {
    const Result result = shell(std::string("bwprobe ") + command);
    EXPECT_EQ(result.status, 2);
    EXPECT_THAT(result.out, is_refusal) << command;
  }
  EXPECT_THAT(shell("echo old >r.json; bwprobe replay no.snapshot -o r.json; cat r.json").out,
              is_refusal);
  EXPECT_THAT(shell("echo old >r.json; bwprobe replay s -o r.json --timeout abc; cat r.json").out,
              is_refusal);
  EXPECT_EQ(shell("echo old >r.json; bwprobe diagnose no.bwprobe -o r.json; cat r.json").out,
            "old\n");
}

}  // namespace
}  // namespace bwprobe::test
