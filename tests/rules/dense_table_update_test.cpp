#include "tests/support/advised.h"

namespace bwprobe::test {
namespace {

TEST(DenseTableUpdate, IsMendedInTheWayThatTheOptimizerAllows) {
  const Diagnosis dlrm = recorded("models/dlrm_step.bad");
  EXPECT_EQ(alarms(dlrm), "warning[dense-table-update]");
  EXPECT_THAT(fix(dlrm), HasSubstr("Adagrad takes their gradients as they are"));
  EXPECT_THAT(said(after("table_with_adam")), Not(HasSubstr("dense-table-update")));
  EXPECT_THAT(fix(with_renamed_op("table_with_sgd", "aten::_foreach_add_", "aten::_foreach_mul_")),
              HasSubstr("no momentum"));
}

TEST(DenseTableUpdate, IsSilentIfManyRowsAreUsed) {
  const Diagnosis diagnosis =
      with_changed_ops("table_with_adam", "aten::embedding",
                       [](TensorOp& op) { op.operands.at(1).sizes = {1'000'000}; });
  EXPECT_THAT(said(diagnosis), Not(HasSubstr("dense-table-update")));
}

TEST(DenseTableUpdate, IsSilentIfTheLossUsesTheWholeTable) {
  const Diagnosis diagnosis = with_changed_ops("table_with_adam", "aten::pow", [](TensorOp& op) {
    op.operands.at(0) = {0, Element::kFloat32, {4'000'000, 128}, {128, 1}};
  });
  EXPECT_THAT(said(diagnosis), Not(HasSubstr("dense-table-update")));
}

}  // namespace
}  // namespace bwprobe::test
