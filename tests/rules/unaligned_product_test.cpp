#include "tests/support/advised.h"

namespace bwprobe::test {
namespace {

TEST(UnalignedProduct, NamesTheSizeToPadTo) {
  const Diagnosis head = recorded("missed/logit_head.bad");
  EXPECT_EQ(said(head), "warning[unaligned-product]");
  EXPECT_THAT(fix(head), HasSubstr("pad 151665 to 151680"));
  EXPECT_NEAR(gain(head), 4.55, 1);
  EXPECT_EQ(alarms(after("padded_hidden_width")), "");
}

TEST(UnalignedProduct, SlicesOnlyASizeThatNoProductSumsOver) {
  EXPECT_THAT(fix(recorded("missed/logit_head.bad")), HasSubstr("only the first 151665"));
  EXPECT_THAT(fix(before("padded_hidden_width")), Not(HasSubstr("only the first")));
}

TEST(UnalignedProduct, IsSilentIfTheLibraryCopes) {
  const Diagnosis diagnosis =
      with_changed("advice/padded_hidden_width.before",
                   [](Capture& capture) { capture.ceilings.at(0).products.half /= 4; });
  EXPECT_THAT(said(diagnosis), Not(HasSubstr("unaligned-product")));
}

}  // namespace
}  // namespace bwprobe::test
