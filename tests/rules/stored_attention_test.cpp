#include "tests/support/advised.h"

namespace bwprobe::test {
namespace {

TEST(StoredAttention, IsSilentOnceItIsFused) {
  EXPECT_THAT(evidence(before("written_attention")), HasSubstr("8x16x2048x2048 in bfloat16"));
  EXPECT_THAT(said(after("written_attention")), Not(HasSubstr("stored-attention")));
}

TEST(StoredAttention, NeedsASoftmaxAndNothingThatAFusedKernelLacks) {
  for (const char* name : {"aten::_softmax", "aten::div"})
    EXPECT_THAT(said(with_renamed_op("written_attention", name, "aten::tanh")),
                Not(HasSubstr("stored-attention")));
}

}  // namespace
}  // namespace bwprobe::test
