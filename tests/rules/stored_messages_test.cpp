#include "tests/support/advised.h"

namespace bwprobe::test {
namespace {

TEST(StoredMessages, AreOnlyWeightedRowsThatAreAddedUp) {
  EXPECT_THAT(said(before("sparse_product")), HasSubstr("[stored-messages]"));
  EXPECT_THAT(said(with_renamed_op("sparse_product", "aten::mul", "aten::add")),
              Not(HasSubstr("stored-messages")));
  EXPECT_THAT(said(after("sparse_product")), Not(HasSubstr("stored-messages")));
}

}  // namespace
}  // namespace bwprobe::test
