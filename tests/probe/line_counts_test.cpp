#include "probe/counters/line_counts.h"

#include "capture/files.h"
#include "probe/cuda/machine_code.h"
#include "tests/support/expect.h"

namespace bwprobe::test {
namespace {

// As if ten half-empty warps had run each instruction.
LineSample lines_of(const char* build, std::uint64_t& instructions) {
  const std::string cubin = read_file(helper_path(build));
  probe::InstructionCounts counts;
  probe::for_each_instruction(cubin, "two_lines", [&](std::uint64_t offset, const auto&) {
    counts[offset] = {10, 160};
    instructions += 10;
  });
  return probe::count_lines({"two_lines"}, cubin, counts);
}

TEST(LineCounts, PutEveryInstructionOnALineOfTheProgram) {
  std::uint64_t instructions = 0;
  const LineSample sample = lines_of("oldest.cubin", instructions);
  for (const LineCount& line : sample.lines) {
    EXPECT_THAT(line.location.file, ::testing::EndsWith("cubin_kernels.cu"));
    EXPECT_EQ(line.active_lanes, 16 * line.instructions);
    instructions -= line.instructions;
  }
  EXPECT_EQ(instructions, 0);
  const auto division = std::ranges::find(sample.code, CodeKind::kIntegerDivision, &CodeSite::kind);
  ASSERT_NE(division, sample.code.end());
  EXPECT_EQ(division->count, 10);
  EXPECT_EQ(division->location, sample.lines.at(0).location);
}

TEST(LineCounts, NameNoLineWithoutALineTable) {
  std::uint64_t instructions = 0;
  const LineSample sample = lines_of("newest.cubin", instructions);
  ASSERT_EQ(sample.lines.size(), 1);
  EXPECT_FALSE(sample.lines[0].location.has_line());
}

}  // namespace
}  // namespace bwprobe::test
