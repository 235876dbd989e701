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
  const Diagnosis diagnosis = with_changed_ops("image_layout", "", [](TensorOp& op) {
    if (op.name.starts_with("aten::native_batch_norm")) op.name = "aten::native_group_norm";
  });
  EXPECT_THAT(said(diagnosis), Not(HasSubstr("channels-first")));
}

}  // namespace
}  // namespace bwprobe::test
