#include "tests/support/command.h"

namespace bwprobe::test {
namespace {

using CliForReview = CommandTest;

const std::string kGood = R"( "$SOURCE/tests/captures/cases/signal_energy.good.bwprobe" )";
const std::string kBad = R"( "$SOURCE/tests/captures/cases/signal_energy.bad.bwprobe" )";
const std::string kGallery = R"( "$SOURCE/tests/captures/gallery.bwprobe" )";

TEST_F(CliForReview, CompareGatesOnlyOnWhatIsNew) {
  const auto status = [&](const std::string& rest) {
    return shell("bwprobe compare" + rest).status;
  };
  EXPECT_EQ(status(kGood + kBad), 0);
  EXPECT_EQ(status(kGood + kBad + "--fail-on warning"), 1);
  EXPECT_EQ(status(kGood + kBad + "--fail-on error"), 0);
  EXPECT_EQ(status(kBad + kGood + "--fail-on note"), 0);
  EXPECT_EQ(status(kBad + kBad + "--fail-on note"), 0);
  EXPECT_EQ(status(" --ignore uncoalesced-row-per-thread" + kGood + kBad + "--fail-on note"), 0);
}

TEST_F(CliForReview, ComparesTwoRangesOfOneCapture) {
  const Result result =
      shell("bwprobe compare" + kGallery +
            "--before-range one-tile:large --after-range eight-tiles:large --fail-on warning");
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.out, ::testing::StartsWith("Regression: uncoalesced row-per-thread access"));
}

TEST_F(CliForReview, AnIgnoredFindingStaysListed) {
  const std::string gate =
      "bwprobe diagnose --fail-on note" + kBad + "--ignore uncoalesced-row-per-thread";
  const Result result = shell(gate + ":energyA");
  EXPECT_EQ(result.status, 0);
  EXPECT_THAT(result.out, HasSubstr("ignored[uncoalesced-row-per-thread]"));
  EXPECT_EQ(shell(gate + ":energyB").status, 1);
}

TEST_F(CliForReview, TheSameCaptureGivesTheSameBytesFromAnywhere) {
  for (const char* format : {"terminal", "markdown", "json", "sarif", "html", "trace"}) {
    const std::string command = fmt::format("bwprobe diagnose --format {}{}", format, kBad);
    const std::string first = shell(command).out;
    EXPECT_THAT(first, HasSubstr("energyA"));
    EXPECT_EQ(shell("cd / && TZ=Asia/Tokyo LC_ALL=C.UTF-8 " + command).out, first) << format;
  }
}

TEST_F(CliForReview, PathsStartAtTheSourceRoot) {
  EXPECT_THAT(shell("bwprobe diagnose --format markdown --range eight-tiles:large --source-root "
                    "/src/probe/kernels/ --link-base https://host/blob/abc/" +
                    kGallery)
                  .out,
              HasSubstr("(https://host/blob/abc/gallery/problems/tile_transform.cu#L38)"));
}

TEST_F(CliForReview, SelectsARenamedKernelByEitherOfItsNames) {
  const std::string command = "bwprobe compare" + kGood + kBad + "--pair energyB=energyA --kernel ";
  for (const char* name : {"energyA", "energyB"})
    EXPECT_THAT(shell(command + name).out, HasSubstr("new warning[uncoalesced-row-per-thread]"));
}

TEST_F(CliForReview, RefusesBadUsage) {
  expect_refusal("bwprobe compare" + kBad, 2, "give two captures");
  expect_refusal("bwprobe compare" + kGood + kBad + "--pair energyB", 2, "as OLD=NEW");
  expect_refusal("bwprobe compare" + kGood + kBad + "--pair energyA=energyB", 2, "named energyA");
  expect_refusal("bwprobe compare" + kGood + kBad + "--after-range x", 2,
                 "bad.bwprobe: no GPU work is in");
  expect_refusal("bwprobe compare" + kGood + kBad + "-o a.trace.json", 2, "implies trace");
  expect_refusal("bwprobe diagnose" + kBad + "--ignore strided", 2,
                 "did you mean uncoalesced-strided?");
  expect_refusal("bwprobe diagnose" + kBad + "--ignore tail-wave:", 2,
                 "the kernel's name is missing");
  expect_refusal("bwprobe diagnose" + kBad + "--link-base 'javascript:x'", 2,
                 "give an http or https URL");
}

}  // namespace
}  // namespace bwprobe::test
