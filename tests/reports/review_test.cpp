// The formats for code review. tests/formats/check holds them against their schemas and GitHub's
// own Markdown parser.

#include <nlohmann/json.hpp>

#include "analyzers/compare/compare.h"
#include "reports/report.h"
#include "tests/support/command.h"

namespace bwprobe::test {
namespace {

using namespace reports;
using nlohmann::json;
using ::testing::AllOf;
using ::testing::StartsWith;

const std::string kHostileName = "a|b<img>`c`\x1b[2J\n\xc2\x9b\xff{0} [x](y) @me #1 http://z *w*";

Diagnosis in_repository() {
  Diagnosis diagnosis = recorded("cases/signal_energy.bad");
  diagnosis.findings.at(0).location->file = "/home/repo/src/my kernel.cu";
  diagnosis.recording.directory = "/home/repo/build";
  diagnosis.recording.repository = "/home/repo";
  return diagnosis;
}

Diagnosis with_hostile_name() {
  return diagnose({.name = kHostileName, .accesses = {load(4, 512)}});
}

TEST(Markdown, LeadsWithTheVerdictAndOneTableAndFoldsTheRest) {
  const std::string text = markdown_report(recorded("cases/depth_fuse.bad"));
  EXPECT_EQ(text.substr(0, text.find("<details>")),
            "## bwprobe: 1 error\n\n"
            "| level | finding | where |\n|---|---|---|\n"
            "| error | timer stopped before sync | <code>depth_fuse.cu:35</code> |\n\n");
  EXPECT_THAT(text, AllOf(HasSubstr("\n    clock_t end = clock();\n"),
                          ::testing::EndsWith("</details>\n")));
}

TEST(Markdown, LinksLinesFromTheRepositorysRoot) {
  EXPECT_THAT(
      markdown_report(in_repository(), "https://host/blob/abc"),
      HasSubstr("[<code>src/my kernel.cu:8</code>](https://host/blob/abc/src/my%20kernel.cu#L8)"));
  EXPECT_THAT(markdown_report(in_repository()), Not(HasSubstr("](")));
}

TEST(Markdown, FitsACommentWhateverTheCaptureHolds) {
  const std::string flood(100'000, '<');
  Diagnosis diagnosis = in_repository();
  Finding finding = diagnosis.findings.at(0);
  finding.title = finding.fix = finding.range = finding.location->text = flood;
  finding.location->file = "/home/repo/" + flood;
  diagnosis.findings.assign(40, finding);
  diagnosis.kernels.at(0).name = diagnosis.kernels[0].range = diagnosis.kernels[0].evidence = flood;
  diagnosis.kernels.assign(40, diagnosis.kernels[0]);
  diagnosis.gaps.assign(40, {flood, flood, flood});
  diagnosis.recording.command = {flood};
  for (const std::string& text :
       {markdown_report(diagnosis, "https://host"),
        markdown_report(compare({flood, in_repository()}, {flood, diagnosis}), "https://host")}) {
    EXPECT_LT(text.size(), 65'536);
    EXPECT_THAT(text, AllOf(HasSubstr("did not fit in a comment"), HasSubstr("**Not checked**")));
  }
}

using MarkdownRendered = CommandTest;

TEST_F(MarkdownRendered, KeepsAHostileNameAsText) {
  if (shell("command -v cmark-gfm").status != 0) GTEST_SKIP() << "needs cmark-gfm";
  for (const std::string& text :
       {markdown_report(with_hostile_name()),
        markdown_report(compare({"a", diagnose({})}, {kHostileName, with_hostile_name()}))}) {
    const std::string page =
        shell("cmark-gfm --unsafe -e table -e autolink -e strikethrough <<'END'\n" + text + "END")
            .out;
    EXPECT_THAT(page,
                HasSubstr("a|b&lt;img&gt;`c`\\x1b[2J\\x0a\\x9b\xef\xbf\xbd{0} [x](y) @<!---->me"));
    for (const char* markup : {"<img", "<a ", "<em>", "@me", "\x1b"})
      EXPECT_THAT(page, Not(HasSubstr(markup)));
  }
}

TEST(Sarif, PutsTheFindingOnItsLine) {
  const json run = json::parse(sarif_report(in_repository()))["runs"].at(0);
  const json& result = run["results"].at(0);
  EXPECT_EQ(result["level"], "warning");
  EXPECT_EQ(
      result["locations"][0]["physicalLocation"],
      json::parse(R"({"artifactLocation": {"uri": "src/my%20kernel.cu", "uriBaseId": "%SRCROOT%"},
                            "region": {"startLine": 8}})"));
  const json& rule = run["tool"]["driver"]["rules"].at(result["ruleIndex"].get<int>());
  EXPECT_EQ(rule["id"], "uncoalesced-row-per-thread");
  EXPECT_THAT(rule["help"]["markdown"].get<std::string>(), HasSubstr("## After"));
}

TEST(Sarif, MarksWhatIsNewOrAcceptedAndLeavesOutWhatIsFixed) {
  const Side good = {"good", recorded("cases/signal_energy.good")};
  const Side bad = {"bad", recorded("cases/signal_energy.bad")};
  const auto results = [](const Comparison& c) {
    return json::parse(sarif_report(c))["runs"][0]["results"];
  };
  EXPECT_EQ(results(compare(good, bad)).at(0)["baselineState"], "new");
  EXPECT_EQ(
      results(compare(bad, bad, {}, {{"uncoalesced-row-per-thread"}})).at(0)["suppressions"].size(),
      1);
  EXPECT_EQ(results(compare(bad, good)), json::array());
}

TEST(Sarif, KeepsAHostileNameAsText) {
  const json result = json::parse(sarif_report(with_hostile_name()))["runs"][0]["results"].at(0);
  EXPECT_THAT(result["message"]["text"].get<std::string>(), HasSubstr("{{0}} [x] (y)"));
}

TEST(Terminal, LeadsAComparisonWithItsCauseThenTimeKernelsAndFindings) {
  const std::string text = terminal_report(
      compare({"a", recorded("cases/matrix_flip.good")}, {"b", recorded("cases/matrix_flip.bad")}),
      false);
  EXPECT_THAT(text, StartsWith("Regression: shared-memory bank conflicts in flip<32>"));
  std::size_t at = 0;
  for (const char* part : {"\none step ", "\nin the whole run ", "\nflip<33> -> flip<32> ",
                           "\nsectors per request ", "\nnew warning[bank-conflict]"}) {
    at = text.find(part, at);
    ASSERT_NE(at, std::string::npos) << part;
  }
}

}  // namespace
}  // namespace bwprobe::test
