#include "tests/support/advised.h"

namespace bwprobe::test {
namespace {

TEST(WideLogits, AreFoundBesideAModelsOtherFaults) {
  EXPECT_THAT(alarms(recorded("models/llama_train.bad")), HasSubstr("[wide-logits]"));
  EXPECT_THAT(said(after("compiled_loss")), Not(HasSubstr("wide-logits")));
}

TEST(WideLogits, NeedFloat32) {
  const Diagnosis diagnosis = with_changed_ops("compiled_loss", "", [](TensorOp& op) {
    for (Operand& operand : op.operands) {
      if (operand.element == Element::kFloat32) operand.element = Element::kBFloat16;
    }
  });
  EXPECT_THAT(said(diagnosis), Not(HasSubstr("wide-logits")));
}

TEST(WideLogits, NameALossFunctionOnlyInAVersionThatHasOne) {
  const Diagnosis diagnosis = with_changed("advice/library_loss.before", [](Capture& capture) {
    for (Library& library : capture.processes.at(0).libraries) {
      if (library.name == "transformers") library.version = "4.40.2";
    }
  });
  EXPECT_THAT(fix(diagnosis), Not(HasSubstr("loss_function")));
}

}  // namespace
}  // namespace bwprobe::test
