#include "capture/capture_file.h"
#include <random>
#include "analyzers/analysis.h"
#include "capture/record_reader.h"
#include "probe/launcher/temp_directory.h"
#include "reports/report.h"
#include "tests/support/expect.h"
#include "tests/support/mutation.h"
#include "tests/support/soundness.h"

namespace bwprobe::test {
namespace {

using ::testing::ThrowsMessage;

class CaptureFile : public ::testing::Test {
 protected:
  std::string saved(const Capture& capture) {
    OutputFile file(path_);
    save_capture(capture, file);
    return read_file(path_);
  }
  Capture loaded(const std::string& bytes) {
    write_file(path_, bytes);
    return load_capture(path_);
  }
  void expect_refusal(const std::string& bytes, const std::string& reason) {
    EXPECT_THAT([&] { loaded(bytes); }, ThrowsMessage<InputError>(HasSubstr(reason)));
  }

  TempDirectory directory_;
  std::filesystem::path path_ = directory_.path() / "run.bwprobe";
  std::string real_ = read_file(recorded_path("cases/signal_energy.bad"));
};

TEST_F(CaptureFile, KeepsEverythingThroughSavingAndLoading) {
  const Capture original = recorded_capture("gallery");
  const std::string bytes = saved(original);
  const Capture copy = loaded(bytes);
  EXPECT_EQ(saved(copy), bytes);
  EXPECT_EQ(reports::json_report(Analysis(copy).diagnose()),
            reports::json_report(Analysis(original).diagnose()));
}

TEST_F(CaptureFile, RefusesWhatIsNoCapture) {
  expect_refusal("", "is empty");
  expect_refusal("#!/bin/sh\necho hello\n", "is not a bwprobe capture");
  expect_refusal("BWPROBE\r" + real_.substr(7), "line endings were converted");
  real_[real_.size() / 2] ^= 0x55;
  expect_refusal(real_, "is damaged");
}

TEST_F(CaptureFile, NamesBothVersionsOfANewerFormat) {
  real_[8] = 2;
  expect_refusal(real_, "has capture format 2, and this bwprobe reads up to 1");
}

TEST_F(CaptureFile, GivesWhatACutFileStillHoldsAndSaysSo) {
  Program program;
  program.launch({}, 50000);
  const std::string bytes = saved(program.capture());
  const Capture part = loaded(bytes.substr(0, bytes.size() * 9 / 10));
  EXPECT_GT(part.processes.at(0).kernels.size(), 1000);
  EXPECT_THAT(part.losses.at(0).what, HasSubstr("cut short"));
  EXPECT_TRUE(part.losses.at(0).hides_work);
  expect_refusal(bytes.substr(0, 40), "cut short");
}

TEST_F(CaptureFile, LeavesTheOldFileIfTheNewOneIsNotFinished) {
  write_file(path_, "old");
  OutputFile(path_).write("half");
  EXPECT_EQ(read_file(path_), "old");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(directory_.path()), {}), 1);
}

struct FutureLine {
  static constexpr RecordType kType = RecordType::kOutputLine;
  Time time = -5;
  std::string text = std::string(300, 'x');
  double added_later = 1.5;
  BWPROBE_FIELDS(time, text, added_later)
};

TEST(Records, SkipFieldsAndTypesThatAreAddedLaterInPiecesOfAnySize) {
  std::string bytes = "\x7f\x02??";
  encoding::put_record(bytes, FutureLine());
  Capture capture;
  RecordReader reader(capture);
  for (const char byte : bytes) reader.feed({&byte, 1});
  EXPECT_EQ(capture.output.at(0).time, -5);
  EXPECT_EQ(capture.output.at(0).text, FutureLine().text);
}

TEST(Records, ThatAreCorruptedGiveAReportOrAnInputError) {
  std::mt19937 random(1);
  int reports = 0;
  for (const char* name : {"cases/tracer_step.bad", "cases/relu_op.bad",
                           "programs/round_trip_per_step", "cases/table_bias.bad"}) {
    const std::string original = records_of(recorded_capture(name));
    for (int round = 0; round < 300; ++round) {
      std::string bytes = original;
      // Mostly low bits, which change a value and keep the framing.
      for (int i = 0; i < 6; ++i)
        bytes[random() % bytes.size()] ^= static_cast<char>(1 << random() % 7);
      try {
        EXPECT_EQ(flaw_in_reports_of(capture_of(bytes)), "") << name << ", round " << round;
        ++reports;
      } catch (const InputError&) {
        continue;
      }
    }
  }
  EXPECT_GT(reports, 300);
}

}  // namespace
}  // namespace bwprobe::test
