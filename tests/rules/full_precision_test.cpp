#include "tests/support/advised.h"

namespace bwprobe::test {
namespace {

TEST(FullPrecision, GivesTheGainsOfAutocastAndOfTf32) {
  const Diagnosis unet = recorded("models/unet_fp32.bad");
  EXPECT_NEAR(measured(unet, "autocast_speedup"), 1.6, 0.2);
  EXPECT_NEAR(measured(unet, "tf32_speedup"), 1.45, 0.15);
  EXPECT_THAT(fix(unet), HasSubstr("Results change"));
  EXPECT_THAT(said(after("autocast_encoder")), Not(HasSubstr("full-precision")));
}

TEST(FullPrecision, AdvisesNoAutocastOutsideANetworkAndNoTf32WhereItIsOn) {
  EXPECT_THAT(fix(before("tf32_distances")), Not(HasSubstr("autocast")));
  EXPECT_EQ(
      said(with_changed_ops("tf32_distances", "", [](TensorOp& op) { op.allows_tf32 = true; })),
      "");
}

TEST(FullPrecision, AdvisesFloat16AndAScalerOnAChipWithoutBfloat16) {
  const std::string advice =
      fix(with_changed("advice/autocast_encoder.before",
                       [](Capture& capture) { capture.ceilings.at(0).products.tf32 = 0; }));
  EXPECT_THAT(advice, ::testing::AllOf(HasSubstr("torch.float16"), HasSubstr("GradScaler"),
                                       Not(HasSubstr("TF32"))));
}

TEST(FullPrecision, LeavesFloat64AloneOutsideANetwork) {
  const Diagnosis diagnosis = with_changed("advice/float64_network.before", [](Capture& capture) {
    for (Site& site : capture.processes.at(0).sites) site.layer = site.module = "";
  });
  EXPECT_THAT(said(diagnosis), Not(HasSubstr("full-precision")));
}

TEST(FullPrecision, LeavesCudnnsAttentionOnForOneLength) {
  EXPECT_THAT(fix(before("autocast_encoder")), Not(HasSubstr("enable_cudnn_sdp")));
}

}  // namespace
}  // namespace bwprobe::test
