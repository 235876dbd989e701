#include "analyzers/analysis.h"
#include "analyzers/device/ceiling_model.h"
#include "capture/capture_file.h"
#include "tests/support/expect.h"

namespace bwprobe::test {
namespace {

// These twins have a fault of their own, as their tables say.
const std::map<std::string, std::string> kSlowTwins = {
    {"pairs/price_momentum", "narrow-access"},
    {"pairs/tiled_sgemm", "repeated-read"},
    {"frameworks/graph-by-stream-capture", "unfused-kernels"},
    {"frameworks/pytorch-with-a-cuda-graph", "unfused-kernels"}};

// The fault comes first, and nothing else is more than a note.
void expect_only(const std::string& capture, const std::string& id) {
  const Diagnosis diagnosis = recorded(capture);
  if (id == "none") {
    EXPECT_EQ(alarms(diagnosis), "") << capture;
  } else {
    EXPECT_THAT(alarms(diagnosis), ::testing::AnyOf("error[" + id + "]", "warning[" + id + "]"))
        << capture;
  }
}

TEST(RecordedPrograms, WithTimersAreAllJudgedRightly) {
  const auto rows = table_rows("tests/programs/programs.tsv");
  ASSERT_GE(rows.size(), 30);
  for (const auto& row : rows) expect_only(recorded_name("programs", row.at(0)), row.at(2));
}

TEST(RecordedPrograms, WithKernelFaultsAreFoundAndTheirTwinsQuiet) {
  const auto rows = table_rows("tests/pairs/cases.tsv");
  ASSERT_GE(rows.size(), 20);
  for (const auto& row : rows) {
    const std::string name = recorded_name("pairs", row[0]);
    if (kSlowTwins.contains(name)) {
      if (row.at(2) != "none") {
        EXPECT_EQ(recorded(name + ".bad").findings.at(0).id, row[2]);
      }
      continue;
    }
    if (row.at(2) != "none") expect_only(name + ".bad", row[2]);
    expect_only(name + ".good", "none");
  }
}

void expect_right_words(const std::string& folder, std::size_t fewest) {
  const auto rows = table_rows("tests/" + folder + "/cases.tsv");
  ASSERT_GE(rows.size(), fewest);
  for (const auto& row : rows) {
    const std::string name = recorded_name(folder, row.at(0));
    const bool has_fault = row.at(2) != "none";
    const Diagnosis diagnosis = recorded(name + (has_fault ? ".bad" : ".good"));
    if (has_fault) {
      EXPECT_THAT(alarms(diagnosis), ::testing::MatchesRegex("warning\\[(" + row[2] + ")]"))
          << name;
    }
    SCOPED_TRACE(name);
    expect_words(diagnosis, row.at(4), row.at(5));
  }
}

TEST(RecordedPrograms, AfterMistakesOnPublicCodeGetTheRightWords) {
  expect_right_words("mistakes", 17);
}

TEST(RecordedPrograms, WithSeveralPassesAreToldOnlyOfThoseThatCanGo) {
  expect_right_words("steps", 11);
}

TEST(RecordedPrograms, WithALimitToNameAreFoundWithTheGainsOfTheirTwins) {
  const std::map<std::string, std::string> faults = {
      {"token_probs", "repeated-read"},        {"row_scale", "repeated-read"},
      {"feature_expand", "integer-division"},  {"air_state", "double-precision"},
      {"weight_unpack", "divergent-constant"}, {"account_totals", "load-imbalance"},
      {"expert_gain", "idle-blocks"},          {"host_table", "host-memory-access"},
      {"hinge_grad", "warp-divergence"},       {"rgba_copy", "uncoalesced-struct-fields"}};
  for (const auto& [name, id] : faults) {
    expect_only("real/" + name + ".bad", id);
    EXPECT_NEAR(
        gain_over_real(recorded("real/" + name + ".bad"), recorded("real/" + name + ".good")), 1,
        0.3)
        << name;
  }
  expect_only("real/shrinking_sweep.bad", "uncoalesced-strided");
  expect_only("real/expert_dispatch.bad", "timer-before-sync");
}

TEST(RecordedPrograms, AfterPublicReportsHaveTheSameFirstFindingWithoutCounters) {
  int checked = 0;
  for (const std::string& name : recorded_names({"cases"})) {
    if (!name.ends_with(".bad")) continue;
    EXPECT_EQ(recorded(name, View::kCounters).findings.at(0).id, recorded(name).findings.at(0).id)
        << name;
    ++checked;
  }
  EXPECT_EQ(checked, 12);
}

TEST(RecordedPrograms, OfPyTorchAreFoundFromAReplayWithCountersAndWithout) {
  const std::map<std::string, std::string> faults = {{"gated_block", "unfused-kernels"},
                                                     {"clip_batch", "dead-store"},
                                                     {"small_model", "unfused-kernels"}};
  for (const auto& [program, id] : faults) {
    const std::string name = "replayed/" + program + ".bad";
    EXPECT_TRUE(recorded_capture(name).recording.is_replayed) << name;
    expect_only(name, id);
    EXPECT_EQ(alarms(recorded(name, View::kCounters)), "warning[" + id + "]") << name;
  }
}

TEST(RecordedPrograms, ThatAreCorrectAreQuietWithAnyViews) {
  int checked = 0;
  for (const auto& entry :
       std::filesystem::recursive_directory_iterator(source_path("tests/captures"))) {
    if (!entry.path().string().ends_with(".good.bwprobe")) continue;
    const std::string name = entry.path().parent_path().filename() / entry.path().stem();
    if (const auto slow = kSlowTwins.find(name.substr(0, name.rfind('.')));
        slow != kSlowTwins.end()) {
      expect_only(name, slow->second);
      continue;
    }
    EXPECT_EQ(alarms(recorded(name)), "") << name;
    EXPECT_EQ(alarms(recorded(name, View::kCounters)), "") << name << " without counters";
    EXPECT_EQ(alarms(recorded(name, View::kAddresses)), "") << name << " without addresses";
    ++checked;
  }
  EXPECT_GE(checked, 40);
}

TEST(RecordedGallery, GivesEveryVariantItsDiagnosis) {
  const auto rows = table_rows("tests/captures/gallery.tsv");
  ASSERT_GE(rows.size(), 100);
  for (const auto& row : rows) {
    const Diagnosis diagnosis = gallery(row.at(0));
    if (row.at(1) == "-") {
      EXPECT_EQ(alarms(diagnosis), "") << row[0];
    } else {
      EXPECT_EQ(diagnosis.findings.empty() ? "" : diagnosis.findings[0].id, row[1]) << row[0];
    }
  }
}

TEST(RecordedGallery, OfTheFirstReleaseKeepsItsDiagnoses) {
  const Capture capture = recorded_capture("released/gallery");
  const Analysis analysis(capture);
  std::size_t checked = 0;
  for (const auto& row : table_rows("tests/captures/gallery.tsv")) {
    const Diagnosis diagnosis = analysis.diagnose({row.at(0) + "/measurement"});
    // It has fewer variants, and followed no bytes.
    if (diagnosis.work.launches == 0 || row.at(1) == "unfused-kernels") continue;
    ++checked;
    EXPECT_EQ(
        row[1] == "-" || diagnosis.findings.empty() ? alarms(diagnosis) : diagnosis.findings[0].id,
        row[1] == "-" ? "" : row[1])
        << row[0];
  }
  EXPECT_GE(checked, 90);
}

TEST(RecordedGallery, HasFinalFixesAtTheCeiling) {
  for (const std::string variant :
       {"complex-copy/vectorized", "bitwise-and/vectorized", "scale/vectorized",
        "copy-width/float4", "tile-transform/one-tile"}) {
    EXPECT_GE(gallery(variant + ":large").kernels.at(0).share_of_ceiling().value(), 0.95)
        << variant;
  }
}

TEST(RecordedGallery, HasCeilingsThatTheLibrariesDoNotBeat) {
  const Ceilings ceilings = recorded_capture("gallery").ceilings.at(0);
  const CeilingModel model(ceilings.device, &ceilings);
  EXPECT_GE(model.dram(0.5), ceilings.memcpy_bandwidth);
  EXPECT_GE(model.dram(0), ceilings.cub_sum_bandwidth);
}

}  // namespace
}  // namespace bwprobe::test
