#include "analyzers/analysis.h"
#include "capture/capture_file.h"
#include "tests/support/expect.h"

// tests/captures/format-N.bwprobe are never recorded again: they stand for the files that users
// keep.

namespace bwprobe::test {
namespace {

TEST(FormatVersions, EachHaveACapture) {
  for (std::uint32_t version = 1; version <= kCaptureVersion; ++version) {
    const std::filesystem::path path = recorded_path(fmt::format("format-{}", version));
    ASSERT_TRUE(exists(path)) << "keep a small capture of the new version as " << path;
    EXPECT_EQ(read_file(path).at(8), version);
    EXPECT_THAT(load_capture(path).losses, ::testing::IsEmpty());
  }
}

TEST(FormatVersions, TheFirstStillReadsAsItWasWritten) {
  const Capture capture = recorded_capture("format-1");
  EXPECT_EQ(capture.recording.command.at(1), "bad");
  EXPECT_EQ(capture.recording.views.size(), 3);
  EXPECT_THAT(capture.output,
              ::testing::Contains(::testing::Field(&OutputLine::text, "ms=1.0700")));
  EXPECT_EQ(capture.counter_samples.at(0).get(Metric::kLoadEfficiencyPercent), 12.5);

  const Process& process = capture.processes.at(0);
  EXPECT_EQ(process.devices.at(0).name, "NVIDIA H200");
  EXPECT_EQ(process.devices[0].sm_count, 132);
  EXPECT_EQ(process.kernels.size(), 11);
  EXPECT_EQ(process.shapes.at(0).name, "_Z7energyAPKfPfii");
  EXPECT_EQ(process.shapes[0].grid, Dim3{2048});

  const Diagnosis diagnosis = Analysis(capture).diagnose();
  EXPECT_EQ(diagnosis.time.kernels, 11'715'945);
  EXPECT_EQ(diagnosis.time.copies, 239'230);
  EXPECT_NEAR(diagnosis.gpus.at(0).copy_ceiling.value(), 4276, 1);
  EXPECT_EQ(diagnosis.numbers.at(0).location.value().line, 37);
  EXPECT_EQ(alarms(diagnosis), "warning[uncoalesced-row-per-thread]");
  EXPECT_EQ(measured(diagnosis, "lane_stride_bytes"), 2048);
  EXPECT_EQ(quoted_line(diagnosis), "for (int k = 0; k < len; k++) acc += p[k] * p[k];");
}

}  // namespace
}  // namespace bwprobe::test
