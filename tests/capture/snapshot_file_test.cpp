#include "capture/snapshot_file.h"

#include "tests/support/command.h"

namespace bwprobe::test {
namespace {

std::string contents_of(const SnapshotReader& file, std::size_t piece) {
  std::string bytes(file.pieces().at(piece).size, 0);
  file.read_piece(piece, bytes.data());
  return bytes;
}

class SnapshotFile : public CommandTest {
 protected:
  // Made up, with a read-only region and a written one.
  void write(Snapshot snapshot = {}, std::uint64_t second_address = 1 << 30) const {
    snapshot.launch.kernel = "f";
    snapshot.launch.cubin = "code";
    snapshot.launch.regions = {{4096, kSnapshotPieceBytes + 1},
                               {second_address, 2, RegionUse::kWritten}};
    write_file(path("contents"), std::string(kSnapshotPieceBytes, 'a') + "bccdd");
    OutputFile file(path("s.snapshot"), OutputFile::Readers::kOnlyTheUser);
    write_snapshot(snapshot, path("contents"), file);
    file.commit();
  }
};

TEST_F(SnapshotFile, GivesBackEachPieceAndIsPrivateEvenOverAPublicFile) {
  ASSERT_EQ(shell("echo old >s.snapshot; chmod 644 s.snapshot").status, 0);
  write();
  const SnapshotReader file(path("s.snapshot"));
  ASSERT_EQ(file.pieces().size(), 4);
  EXPECT_EQ(contents_of(file, 0), std::string(kSnapshotPieceBytes, 'a'));
  EXPECT_EQ(contents_of(file, 1) + contents_of(file, 2) + contents_of(file, 3), "bccdd");
  EXPECT_TRUE(file.pieces()[3].is_after);
  EXPECT_EQ(shell("stat -c %a s.snapshot").out, "600\n");
}

TEST_F(SnapshotFile, IsRefusedWhereverItIsCutOrChanged) {
  write();
  const std::string whole = read_file(path("s.snapshot"));
  const auto read_all = [&](const std::string& bytes) {
    write_file(path("other"), bytes);
    const SnapshotReader file(path("other"));
    std::string all = file.snapshot().launch.cubin;
    for (std::size_t i = 0; i < file.pieces().size(); ++i) all += contents_of(file, i);
    return all;
  };
  const std::string contents = read_all(whole);
  for (std::size_t at = 0; at < whole.size(); at += 3) {
    EXPECT_THROW(read_all(whole.substr(0, at)), InputError) << at;
    std::string changed = whole;
    changed[at] ^= 0x40;
    try {
      EXPECT_TRUE(read_all(changed) == contents) << at;
    } catch (const InputError& error) {
      EXPECT_THAT(error.what(), HasSubstr("other ")) << at;
    }
  }
}

TEST_F(SnapshotFile, WithRegionsThatOverlapIsDamaged) {
  write({}, 8192);
  expect_refusal("bwprobe replay s.snapshot", 2, "s.snapshot is damaged (its regions are invalid)");
}

TEST_F(SnapshotFile, OfFormat1StillOpens) {
  const SnapshotReader file(source_path("tests/snapshots/format-1.snapshot"));
  const SavedLaunch& launch = file.snapshot().launch;
  EXPECT_EQ(launch.kernel, "_Z14with_variablesPKfPf");
  EXPECT_EQ(launch.shape, (LaunchShape{{4}, {256}}));
  EXPECT_EQ(launch.device.compute_major, 9);
  EXPECT_EQ(file.snapshot().program.launches, 3);
  std::string counts;
  for (std::size_t i = 0; i < file.pieces().size(); ++i) {
    const std::string bytes = contents_of(file, i);
    if (launch.regions[file.pieces()[i].region].variable == "g_calls") counts += bytes[0];
  }
  EXPECT_EQ(counts, "\1\2");
}

TEST_F(SnapshotFile, AndItsFlagsAreCheckedBeforeAGpuIsNeeded) {
  write();
  for (const auto& [arguments, reason] : std::vector<std::pair<std::string, std::string>>{
           {"missing", "cannot read missing"},
           {".", "is not a regular file"},
           {"\"$SOURCE/tests/captures/format-1.bwprobe\"", "is a capture"},
           {"contents", "is not a bwprobe snapshot"},
           {"s.snapshot edit.cu", "goes after a --with"},
           {"s.snapshot --with ''", "its value is empty"},
           {"s.snapshot --with contents", "give a .cu, .ptx, .cubin or .py file"},
           {"s.snapshot --with gone.ptx", "cannot read gone.ptx"},
           {"s.snapshot --grid 0", "one to three positive numbers"},
           {"s.snapshot --block '1 2'", "one to three positive numbers"},
           {"s.snapshot --tolerance 1e-5", "such as f32=1e-5"},
           {"s.snapshot -o s.snapshot", "would replace the input"}}) {
    expect_refusal("bwprobe replay " + arguments, 2, reason);
  }
  expect_refusal("bwprobe diagnose s.snapshot", 2, "it is a snapshot, for `bwprobe replay`");
  expect_refusal("bwprobe diagnose --verify \"$SOURCE/tests/captures/format-1.bwprobe\"", 2,
                 "needs the program");
  expect_refusal(
      "printf '\\002' | dd of=s.snapshot bs=1 seek=8 conv=notrunc status=none; bwprobe replay "
      "s.snapshot",
      2, "has snapshot format 2");
}

}  // namespace
}  // namespace bwprobe::test
