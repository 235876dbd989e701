#include <sys/inotify.h>
#include <sys/stat.h>

#include "analyzers/analysis.h"
#include "capture/capture_file.h"
#include "capture/record_reader.h"
#include "probe/launcher/descriptor.h"
#include "tests/support/command.h"
#include "tests/support/expect.h"
#include "tests/support/mutation.h"
#include "tests/support/soundness.h"

namespace bwprobe::test {
namespace {

class UntrustedFile : public CommandTest {
 protected:
  std::string saved(const Capture& capture) {
    OutputFile file(path_);
    save_capture(capture, file);
    return read_file(path_);
  }
  // Empty if it is refused.
  std::optional<Capture> loaded(const std::string& bytes) try {
    remove(path_);  // Replacing a file waits for the disk.
    write_file(path_, bytes);
    return load_capture(path_);
  } catch (const InputError& error) {
    EXPECT_THAT(error.what(), HasSubstr(path_));
    return std::nullopt;
  }
  void expect_beyond_limits(const Capture& capture, const std::string& reason) {
    EXPECT_LT(saved(capture).size(), 20'000);
    expect_refusal("bwprobe diagnose " + path_.string(), 2,
                   "is beyond the limits of a capture (" + reason);
  }

  TempDirectory files_;
  std::filesystem::path path_ = files_.path() / "run.bwprobe";
  std::string real_ = read_file(recorded_path("programs/cold_first_launch"));
};

TEST_F(UntrustedFile, CutAnywhereIsRefusedOrSaysThatItIsPartial) {
  int partial = 0;
  for (std::size_t size = 0; size < real_.size(); ++size) {
    const std::optional<Capture> part = loaded(real_.substr(0, size));
    if (!part) continue;
    ++partial;
    EXPECT_THAT(part->losses.at(0).what, HasSubstr("cut short")) << size;
    EXPECT_EQ(flaw_in_reports_of(*part), "") << size;
  }
  EXPECT_GT(partial, 0);
}

TEST_F(UntrustedFile, CutShortGivesNoFindingThatTheWholeLacks) {
  for (const char* name :
       {"host/photo_loader.bad", "models/llama_decode.bad", "models/resnet_infer.bad"}) {
    const std::string bytes = read_file(recorded_path(name));
    const std::string whole = said(recorded(name));
    for (const std::size_t size : {bytes.size() * 7 / 10, bytes.size() - 100}) {
      const std::optional<Capture> part = loaded(bytes.substr(0, size));
      if (!part) continue;
      const Diagnosis diagnosis = Analysis(*part).diagnose();
      EXPECT_TRUE(diagnosis.lacks_work) << name;
      for (const Finding& finding : diagnosis.findings) {
        if (finding.severity > Severity::kNote) {
          EXPECT_THAT(whole, HasSubstr(finding.id)) << name;
        }
      }
    }
  }
}

TEST(DroppedRecords, AreNotTakenForIdleTimeOrForFewerBytes) {
  for (const char* name :
       {"steps/small_model.good", "reported_host/tide_gauge.good", "real/row_scale.good"}) {
    Capture capture = recorded_capture(name);
    auto& launches = capture.processes.at(0).kernels;
    std::erase_if(launches, [count = 0](const auto&) mutable { return ++count % 8 != 0; });
    EXPECT_NE(alarms(Analysis(capture).diagnose()), "") << name;
    capture.losses.push_back(Loss::of_dropped_records());
    const Diagnosis diagnosis = Analysis(capture).diagnose();
    EXPECT_EQ(alarms(diagnosis), "") << name;
    EXPECT_TRUE(diagnosis.numbers.empty()) << name;
    EXPECT_THAT(diagnosis.why_unchecked, HasSubstr("dropped records")) << name;
  }
}

TEST_F(UntrustedFile, WithAnyByteFlippedIsNeverTakenForAnotherCapture) {
  const std::string records = records_of(loaded(real_).value());
  std::mt19937_64 random(1);
  for (std::size_t at = 0; at < real_.size(); ++at) {
    std::string bytes = real_;
    bytes[at] ^= static_cast<char>(1 << random() % 8);
    const std::optional<Capture> capture = loaded(bytes);
    EXPECT_TRUE(!capture || !capture->losses.empty() || records_of(*capture) == records) << at;
  }
}

TEST_F(UntrustedFile, ThatIsSmallCannotTakeGigabytes) {
  Capture many_records;
  many_records.processes.resize(400'000);
  expect_beyond_limits(many_records, "it unpacks to more than 1000 times its size");

  Capture long_lists;
  long_lists.address_samples.emplace_back().instructions.resize(1'000'000);
  expect_beyond_limits(long_lists, "it unpacks to more than 1000 times its size");

  Capture long_record;
  long_record.output.push_back({0, std::string(encoding::kMaxRecordBytes, ' ')});
  expect_beyond_limits(long_record, "a record is larger than 64 MiB");
}

TEST_F(UntrustedFile, NeverOpensOrRunsWhatItNames) {
  const std::filesystem::path source = files_.path() / "source.cu";
  write_file(source, "#!/bin/sh\n");
  chmod(source.c_str(), 0700);
  Capture capture = recorded_capture("format-1");
  capture.recording.command = {source};
  capture.recording.directory = capture.recording.repository = files_.path();
  const Location unquoted{source, 1};
  for (Site& site : capture.processes.at(0).sites) site = {{unquoted}, {{source, 0}}};
  for (AddressSample& sample : capture.address_samples) {
    sample.entry = sample.caller = unquoted;
    for (Instruction& instruction : sample.instructions) instruction.location = unquoted;
  }
  saved(capture);

  const Descriptor watch(inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
  ASSERT_GE(inotify_add_watch(watch.get(), source.c_str(), IN_OPEN), 0);
  const auto was_opened = [&] {
    inotify_event event{};
    return read(watch.get(), &event, sizeof event) > 0;
  };
  for (const char* format : {"terminal", "markdown", "json", "sarif", "html"}) {
    const Result result =
        shell(fmt::format("bwprobe diagnose {} --format {}", path_.string(), format));
    EXPECT_THAT(result.out, HasSubstr("source.cu")) << format;
    EXPECT_FALSE(was_opened()) << format;
  }
  read_file(source);
  EXPECT_TRUE(was_opened());
}

}  // namespace
}  // namespace bwprobe::test
