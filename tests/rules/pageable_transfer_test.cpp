#include "tests/support/expect.h"

namespace bwprobe::test {
namespace {

Diagnosis uploading(int rounds, bool pageable) {
  Program program;
  const double start = program.clock(10);
  for (int i = 0; i < rounds; ++i) {
    program.copy(TransferKind::kUpload, 100'000'000, pageable, 15);
    program.launch({});
  }
  program.sync();
  program.print(fmt::format("{:.3f} ms", program.clock(20) - start));
  return program.diagnose();
}

TEST(PageableTransfer, FiresOnRecordedBatchesAndNotOnSetUp) {
  EXPECT_EQ(alarms(recorded("programs/batches_from_vector")), "warning[pageable-transfer]");
  EXPECT_EQ(alarms(gallery("pageable-upload/fixed:large")), "");
  EXPECT_THAT(said(recorded("programs/pooled_scratch")), Not(HasSubstr("pageable-transfer")));
}

TEST(PageableTransfer, PredictsTheTimeWithPinnedMemory) {
  const Diagnosis pageable = uploading(6, true);
  const Diagnosis pinned = uploading(6, false);
  ASSERT_EQ(said(pageable), "warning[pageable-transfer]");
  EXPECT_EQ(line_of(pageable), 15);
  EXPECT_EQ(alarms(pinned), "");
  EXPECT_NEAR(gain(pageable),
              pageable.numbers.at(0).printed_value / pinned.numbers.at(0).printed_value, 0.05);
  EXPECT_EQ(said(uploading(1, true)), "");
}

TEST(PageableTransfer, GainsAllOfTheUploadsOfJaxsWeights) {
  const Diagnosis diagnosis = recorded("jobs/gene_variants_jax.bad");
  ASSERT_EQ(alarms(diagnosis), "warning[pageable-transfer]");
  EXPECT_NEAR(gain(diagnosis) / 1.93, 1, 0.25);
}

}  // namespace
}  // namespace bwprobe::test
