#include "tests/support/advised.h"

namespace bwprobe::test {
namespace {

TEST(ChannelsFirst, CountsTheNormsBesideTheConversions) {
  EXPECT_THAT(evidence(before("image_layout")), HasSubstr("in batch norms"));
  EXPECT_THAT(fix(before("image_layout")), Not(HasSubstr("_3d")));
  EXPECT_EQ(alarms(after("image_layout")), "");
}

TEST(ChannelsFirst, IsSilentWhereGroupNormsWouldUndoTheGain) {
  EXPECT_THAT(said(recorded("models/unet_fp32.bad")), Not(HasSubstr("channels-first")));
  EXPECT_THAT(
      said(with_renamed_op("image_layout", "aten::native_batch_norm", "aten::native_group_norm")),
      Not(HasSubstr("channels-first")));
}

}  // namespace
}  // namespace bwprobe::test
