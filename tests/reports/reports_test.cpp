#include <nlohmann/json.hpp>
#include "capture/capture_file.h"
#include "reports/device_report.h"
#include "reports/report.h"
#include "reports/text.h"
#include "tests/support/expect.h"

namespace bwprobe::test {
namespace {

using namespace reports;

TEST(Terminal, ShowsTheLineThePictureAndTheGain) {
  const std::string text = terminal_report(recorded("cases/signal_energy.bad"), false);
  EXPECT_THAT(
      text,
      HasSubstr(
          "warning[uncoalesced-row-per-thread]: uncoalesced row-per-thread access in energyA\n"
          "  --> signal_energy.cu:8\n"
          "   |  for (int k = 0; k < len; k++) acc += p[k] * p[k];\n"));
  EXPECT_THAT(text, HasSubstr("thread 1  ####............................  at byte 2048\n"));
  EXPECT_THAT(text, HasSubstr("gain: about 4."));
  EXPECT_THAT(text, Not(HasSubstr("\x1b")));
  EXPECT_THAT(terminal_report(recorded("cases/signal_energy.bad"), true), HasSubstr("\x1b["));
}

TEST(Terminal, IsCleanOnlyIfEverythingWasChecked) {
  EXPECT_THAT(terminal_report(recorded("cases/signal_energy.good"), false),
              HasSubstr("no problems found"));
  const std::string partial =
      terminal_report(recorded("cases/signal_energy.good", View::kCounters), false);
  EXPECT_THAT(partial, HasSubstr("counters: not asked for"));
  EXPECT_THAT(partial, HasSubstr("~ derived"));
  EXPECT_THAT(partial, Not(HasSubstr("no problems found")));
}

TEST(Json, KeepsItsContract) {
  const auto report = nlohmann::json::parse(json_report(recorded("cases/signal_energy.bad")));
  EXPECT_EQ(report["schema"], 1);
  const auto& finding = report["findings"].at(0);
  EXPECT_EQ(finding["id"], "uncoalesced-row-per-thread");
  EXPECT_EQ(finding["severity"], "warning");
  EXPECT_EQ(finding["kernel"], "energyA");
  EXPECT_EQ(finding["location"]["file"], "signal_energy.cu");
  EXPECT_EQ(finding["location"]["line"], 8);
  EXPECT_GT(finding["estimated_speedup"], 4);
  EXPECT_TRUE(nlohmann::json::parse(json_report(recorded("cases/depth_fuse.bad")))["findings"][0]
                  .at("estimated_speedup")
                  .is_null());
}

TEST(Reports, KeepHostileNamesAsText) {
  const std::string name = "a|b<img>`c`\x1b[2J\n\xc2\x9b\xff{}";
  const Diagnosis diagnosis = diagnose({.name = name, .accesses = {load(4, 512)}});
  ASSERT_EQ(diagnosis.findings.size(), 1);
  EXPECT_THAT(terminal_report(diagnosis, false),
              HasSubstr("a|b<img>`c`\\x1b[2J\\x0a\\x9b\xef\xbf\xbd{}"));
  const std::string markdown = markdown_report(diagnosis);
  for (const char* markup : {"a|b", "<img", "`c`", "\x1b"})
    EXPECT_THAT(markdown, Not(HasSubstr(markup)));
  EXPECT_EQ(nlohmann::json::parse(json_report(diagnosis))["findings"][0]["kernel"],
            "a|b<img>`c`\x1b[2J\n\xc2\x9b\xef\xbf\xbd{}");
}

TEST(DeviceReport, ShowsThePeakTheCeilingsAndTheVerdict) {
  const Ceilings ceilings = recorded_capture("gallery").ceilings.at(0);
  const std::string text = device_report(ceilings, check_device(ceilings));
  for (const char* part :
       {"peak: ", "2048 MiB", "bytes a thread", "pageable", "Is this card misconfigured? No"})
    EXPECT_THAT(text, HasSubstr(part));
  EXPECT_EQ(nlohmann::json::parse(device_json(ceilings, check_device(ceilings)))["health"],
            "healthy");
}

TEST(KernelTable, MarksATimeThatMostLaunchesAreFarBelow) {
  const auto table_with = [](Time other) {
    Program program;
    program.launch({.duration = 2 * kMillisecond}, 10);
    program.launch({.duration = other}, 10);
    program.sync();
    return reports::kernel_table(program.diagnose());
  };
  EXPECT_THAT(table_with(100 * kMicrosecond).rows.at(0), ::testing::Contains("*2 ms"));
  EXPECT_THAT(table_with(100 * kMicrosecond).footnote, HasSubstr("others are much shorter"));
  EXPECT_THAT(table_with(2 * kMillisecond).footnote, Not(HasSubstr("*")));
}

}  // namespace
}  // namespace bwprobe::test
